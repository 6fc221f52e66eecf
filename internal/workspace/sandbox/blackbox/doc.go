// Package blackbox has only tests. They build the midturn binary, and have it run real
// tools in its sandbox, as root and as an ordinary user, also on systems that lack a layer.
package blackbox
