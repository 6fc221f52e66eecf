package main

import (
	"bytes"
	"context"
	"fmt"
	"net"
	"os"

	"github.com/midturn/midturn/internal/frontend/web"
	"github.com/midturn/midturn/internal/pool/logins"
)

// offerLinks shows a link to the page, and another for each Enter. It does so only to a
// person at a terminal: a file or a pipe would keep the link for whoever reads it.
func offerLinks(ctx context.Context, site *web.Site, address net.Addr) {
	if !isTerminal(os.Stdin) || !isTerminal(os.Stdout) {
		return
	}
	for ctx.Err() == nil {
		if link, err := site.Link(ctx, "http://"+fromThisMachine(address)); err != nil {
			fmt.Printf("\nThere is no link to the page, since %v. Enter tries again.\n\n", err)
		} else {
			fmt.Printf("\nOpen this in a browser. It works once, within %.0f minutes. Enter makes another.\n%s\n\n", logins.CodeLife.Minutes(), link)
		}
		if !awaitEnter() {
			return
		}
	}
}

// fromThisMachine names loopback in place of "every network", which no browser opens.
func fromThisMachine(address net.Addr) string {
	if tcp, ok := address.(*net.TCPAddr); ok && tcp.IP.IsUnspecified() {
		return fmt.Sprint("127.0.0.1:", tcp.Port)
	}
	return address.String()
}

// awaitEnter reports false at the end of the input.
func awaitEnter() bool {
	typed := make([]byte, 4096)
	for awaitTyping() {
		n, err := os.Stdin.Read(typed)
		if err != nil {
			return false
		}
		if bytes.ContainsAny(typed[:n], "\r\n") {
			return true
		}
	}
	return false
}
