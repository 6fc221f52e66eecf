package remote

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"
)

func TestParsePlace(t *testing.T) {
	for words, want := range map[string]Place{
		"":                                {},
		"8080":                            {Address: "127.0.0.1:8080"},
		":8080":                           {Address: "127.0.0.1:8080"},
		"0.0.0.0":                         {Address: "0.0.0.0:0"},
		"::":                              {Address: "[::]:0"},
		"[::1]":                           {Address: "[::1]:0"},
		"[::]:80":                         {Address: "[::]:80"},
		"localhost:1":                     {Address: "localhost:1"},
		"HTTPS://Box.example.ts.net:443/": {URL: "https://box.example.ts.net"},
		"http://localhost:9000  :8080":    {Address: "127.0.0.1:8080", URL: "http://localhost:9000"},
	} {
		if got, err := ParsePlace(words); got != want || err != nil {
			t.Errorf("%q: got %+v, %v, want %+v", words, got, err, want)
		}
	}
	for words, want := range map[string]string{
		"65536":                     "is no port",
		"box:http":                  "is no port",
		"box:":                      "is no port",
		":1 :2":                     "at most one",
		"ftp://box":                 "only a scheme and a host",
		"https://":                  "only a scheme and a host",
		"https://box/agent":         "only a scheme and a host",
		"https://me@box":            "only a scheme and a host",
		"https://box/#code=old":     "only a scheme and a host",
		"https://box\u009b31m.test": "only a scheme and a host",
		"https://bücher.test":       "only a scheme and a host",
	} {
		if _, err := ParsePlace(words); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", words, err, want)
		}
	}
}

func TestTheLikeliestAddressComesFirst(t *testing.T) {
	var all []ownAddress
	for _, line := range []string{"lo 127.0.0.1", "lo ::1", "docker0 172.17.0.1", "wlan0 fe80::1", "wlan0 2001:db8::7", "tailscale0 100.64.0.7", "wlan0 192.168.1.7"} {
		device, address, _ := strings.Cut(line, " ")
		all = append(all, ownAddress{netip.MustParseAddr(address), device})
	}
	for ipv6Too, want := range map[bool]string{false: "[192.168.1.7 100.64.0.7 172.17.0.1]", true: "[192.168.1.7 100.64.0.7 2001:db8::7 172.17.0.1]"} {
		if got := fmt.Sprint(reachable(all, ipv6Too)); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
