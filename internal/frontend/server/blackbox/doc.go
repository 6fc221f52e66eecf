// Package blackbox has only tests. They build the midturn binary and use serve,
// send, queue and stop from outside, with real processes, signals and sockets.
package blackbox
