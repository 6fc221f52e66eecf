package main

import (
	"github.com/midturn/midturn/internal/app"
	"github.com/midturn/midturn/internal/frontend/socket"
)

// listenForSenders lets `midturn send` reach the app until stop is called, which
// is after the app has closed. If it cannot, it tells warn.
func listenForSenders(a *app.App, warn func(string)) (stop func()) {
	stop, err := socket.Listen(socket.Dir(), a)
	if err != nil {
		warn("`midturn send` cannot reach this agent: " + err.Error())
		return func() {}
	}
	return stop
}
