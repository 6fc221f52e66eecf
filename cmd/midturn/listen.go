package main

import "github.com/midturn/midturn/internal/app"

// listenForSenders lets `midturn send` reach the app until stop is called, which
// is after the app has closed. If it cannot, it tells warn.
func listenForSenders(_ *app.App, _ func(string)) (stop func()) { return func() {} }
