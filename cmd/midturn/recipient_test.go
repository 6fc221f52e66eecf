package main

import "testing"

func TestOnlyLoopbackCountsAsThisMachine(t *testing.T) {
	for host, want := range map[string]bool{
		"localhost": true, "127.0.0.1": true, "::1": true,
		"localhost.invalid": false, "127.0.0.1.invalid": false, "192.0.2.1": false, "": false,
	} {
		if got := isLoopback(host); got != want {
			t.Errorf("%q: got %v", host, got)
		}
	}
}
