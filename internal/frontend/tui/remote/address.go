package remote

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const (
	loopback = "127.0.0.1"
	anyPort  = "0"
)

// Place is where the user wants the page. An empty field is one that they have not named.
type Place struct {
	// Address is the host and the port to listen on. The port 0 is any that is free.
	Address string
	// URL is the scheme and the host of a tunnel or a proxy that leads there.
	URL string
}

func (p Place) split() (host, port string) {
	host, port, _ = net.SplitHostPort(p.Address) // only an empty one fails
	return cmp.Or(host, loopback), cmp.Or(port, anyPort)
}

// ParsePlace reads an address, a URL, or one of each.
func ParsePlace(words string) (p Place, err error) {
	for word := range strings.FieldsSeq(words) {
		switch isURL := strings.Contains(word, "://"); {
		case isURL && p.URL == "":
			p.URL, err = parseURL(word)
		case !isURL && p.Address == "":
			p.Address, err = parseAddress(word)
		default:
			err = errors.New("give at most one address and one URL, as in :8080 https://box.example.ts.net")
		}
		if err != nil {
			return Place{}, err
		}
	}
	return p, nil
}

// parseAddress reads HOST, HOST:PORT, :PORT or PORT. Only a host that is spelled out leaves this machine.
func parseAddress(word string) (string, error) {
	host, port, err := net.SplitHostPort(word)
	switch {
	case strings.Trim(word, "0123456789") == "":
		host, port = "", word
	case err != nil:
		host, port = strings.Trim(word, "[]"), anyPort
	}
	if _, err := strconv.ParseUint(port, 10, 16); err != nil {
		return "", fmt.Errorf("%q is no port: give a number up to 65535, or leave it out", port)
	}
	return net.JoinHostPort(cmp.Or(host, loopback), port), nil
}

// parseURL returns an origin as a browser writes it.
func parseURL(word string) (string, error) {
	origin := strings.TrimSuffix(strings.ToLower(word), "/")
	if !regexp.MustCompile(`^https?://([a-z0-9._-]{1,253}|\[[0-9a-f:.]{2,45}\])(:[0-9]{1,5})?$`).MatchString(origin) {
		return "", fmt.Errorf("%.100q is not a URL for the page: give only a scheme and a host, as in https://box.example.ts.net", word)
	}
	if strings.HasPrefix(origin, "https") {
		return strings.TrimSuffix(origin, ":443"), nil
	}
	return strings.TrimSuffix(origin, ":80"), nil
}

// ownAddress is one of this machine's, with the name of its interface.
type ownAddress struct {
	netip.Addr
	device string
}

func ownAddresses() (all []ownAddress) {
	devices, _ := net.Interfaces() // with none, the caller says that it has found no address
	for _, device := range devices {
		if device.Flags&net.FlagRunning == 0 {
			continue
		}
		addresses, _ := device.Addrs()
		for _, a := range addresses {
			if prefix, err := netip.ParsePrefix(a.String()); err == nil {
				all = append(all, ownAddress{prefix.Addr(), device.Name})
			}
		}
	}
	return all
}

// reachable returns the addresses at which another machine may find a listener on all of them, the likeliest first.
func reachable(all []ownAddress, ipv6Too bool) (list []netip.Addr) {
	rank := func(a ownAddress) int {
		forGuests := func(prefix string) bool { return strings.HasPrefix(a.device, prefix) }
		switch {
		case slices.ContainsFunc([]string{"docker", "br-", "bridge", "veth", "vEthernet", "virbr", "vmnet", "vboxnet", "podman", "lxdbr", "cni"}, forGuests):
			return 3
		case a.Is6():
			return 2
		case !a.IsPrivate():
			return 1
		}
		return 0
	}
	for _, a := range slices.SortedStableFunc(slices.Values(all), func(a, b ownAddress) int { return rank(a) - rank(b) }) {
		if a.IsGlobalUnicast() && (a.Is4() || ipv6Too) {
			list = append(list, a.Addr)
		}
	}
	return list
}
