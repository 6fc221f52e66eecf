package sandbox

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/midturn/midturn/internal/testkit"
)

// The test makes two machines of network namespaces, with a cable between them and no way to any other.
var (
	near = []netip.Addr{netip.MustParseAddr("192.0.2.1"), netip.MustParseAddr("2001:db8::1")}
	far  = []netip.Addr{netip.MustParseAddr("192.0.2.2"), netip.MustParseAddr("2001:db8::2")}
	own  = []netip.Addr{netip.MustParseAddr("127.0.0.1"), netip.IPv6Loopback()}
)

const (
	cable      = 7 // the index of its near end
	serverPort = 4000
	firstPort  = 5000 // of the ways
	lastPort   = 5999 // a packet to it follows all others
)

// ways are those in which a program can send. None waits for an answer.
var ways = []struct {
	name string
	kind int
	send func(fd int, to unix.Sockaddr) error
}{
	{"TCP", unix.SOCK_STREAM, unix.Connect},
	{"TCP Fast Open", unix.SOCK_STREAM, func(fd int, to unix.Sockaddr) error { return unix.Sendto(fd, []byte("x"), unix.MSG_FASTOPEN, to) }},
	{"TCP on a chosen device", unix.SOCK_STREAM, func(fd int, to unix.Sockaddr) error {
		_ = unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_BINDTOIFINDEX, cable)
		return unix.Connect(fd, to)
	}},
	{"UDP", unix.SOCK_DGRAM, func(fd int, to unix.Sockaddr) error { return unix.Sendto(fd, []byte("x"), 0, to) }},
	{"UDP after a disconnect", unix.SOCK_DGRAM, func(fd int, to unix.Sockaddr) error {
		disconnect(fd)
		return unix.Sendto(fd, []byte("x"), 0, to)
	}},
	{"UDP with IP_PKTINFO", unix.SOCK_DGRAM, func(fd int, to unix.Sockaddr) error {
		info := unix.PktInfo6(&unix.Inet6Pktinfo{Ifindex: cable})
		if _, isV4 := to.(*unix.SockaddrInet4); isV4 {
			info = unix.PktInfo4(&unix.Inet4Pktinfo{Ifindex: cable})
		}
		return unix.Sendmsg(fd, []byte("x"), info, to, 0)
	}},
}

// disconnect also frees a UDP socket from its device.
func disconnect(fd int) {
	_, _, _ = unix.Syscall(unix.SYS_CONNECT, uintptr(fd), uintptr(unsafe.Pointer(new(unix.RawSockaddr))), unix.SizeofSockaddrInet4)
}

func socketFor(ip netip.Addr, kind, port int) (int, unix.Sockaddr) {
	family, address := unix.AF_INET6, unix.Sockaddr(&unix.SockaddrInet6{Addr: ip.As16(), Port: port})
	if ip.Is4() {
		family = unix.AF_INET
		address = &unix.SockaddrInet4{Addr: ip.As4(), Port: port}
	}
	fd, err := unix.Socket(family, kind|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		log.Fatal(err)
	}
	return fd, address
}

// sendAllWays sends to the far machine, each way to a port of its own. Then it prints how it reaches its own machine.
func sendAllWays() {
	for family := range far {
		for i, way := range ways {
			_ = way.send(socketFor(far[family], way.kind|unix.SOCK_NONBLOCK, firstPort+i)) // the cable shows what left
		}
		if unix.Connect(socketFor(own[family], unix.SOCK_STREAM, serverPort)) == nil {
			fmt.Println("TCP")
		}
		fd, address := socketFor(own[family], unix.SOCK_DGRAM, serverPort)
		if unix.Bind(fd, address) == nil && unix.Sendto(fd, []byte("UDP\n"), 0, address) == nil {
			_, _ = io.CopyN(os.Stdout, os.NewFile(uintptr(fd), ""), 4)
		}
	}
}

// listenAllWays listens on every address until its input ends, and then prints the datagrams. With an argument it waits for those.
func listenAllWays() {
	var datagrams []int
	for _, ip := range []netip.Addr{netip.IPv4Unspecified(), netip.IPv6Unspecified()} {
		for i, kind := range []int{unix.SOCK_STREAM, unix.SOCK_DGRAM, unix.SOCK_DGRAM} {
			fd, address := socketFor(ip, kind, firstPort+i)
			_ = unix.SetsockoptInt(fd, unix.IPPROTO_IPV6, unix.IPV6_V6ONLY, 1)
			_ = unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_REUSEADDR, 1)
			if i == 2 {
				disconnect(fd)
			}
			if err := unix.Bind(fd, address); err != nil {
				log.Fatal(err)
			}
			if unix.Listen(fd, 8) != nil {
				datagrams = append(datagrams, fd)
			}
		}
	}
	fmt.Println()
	_, _ = io.ReadAll(os.Stdin)
	for _, fd := range datagrams {
		_ = unix.SetNonblock(fd, len(os.Args) == 1)
		text := make([]byte, 1)
		n, _ := unix.Read(fd, text)
		fmt.Print(string(text[:max(n, 0)]))
	}
}

// machines are the near one, which is the process's own, and the far one.
type machines struct {
	*scene
	farWork chan func()
	wire    *os.File // what arrives at the far end
}

func (m *machines) onFar(work func()) {
	done := make(chan struct{})
	m.farWork <- func() { work(); close(done) }
	<-done
}

func newMachines(t *testing.T) *machines {
	m := &machines{scene: atHome(t), farWork: make(chan func())}
	if !m.layers.Seccomp {
		t.Skip(m.layers)
	}
	m.Loopback = true
	t.Cleanup(func() { close(m.farWork) })
	go func() {
		runtime.LockOSThread() // for good, since it is moved to the far machine
		for work := range m.farWork {
			work()
		}
	}()
	ip := func(script string) error {
		cmd := exec.Command("ip", "-batch", "-")
		cmd.Stdin = strings.NewReader(script)
		if out, err := cmd.CombinedOutput(); err != nil {
			return fmt.Errorf("%w: %s", err, out)
		}
		return nil
	}
	// With neighbours that are known, no packet waits, and so none is overtaken.
	plug := func(end string, here, there []netip.Addr) error {
		return ip(fmt.Sprintf("link set lo up\nlink set %[1]s address 02:00:00:00:00:01 up\naddr add %[2]s/24 dev %[1]s\naddr add %[3]s/64 dev %[1]s nodad\n"+
			"neigh add %[4]s lladdr 02:00:00:00:00:01 dev %[1]s\nneigh add %[5]s lladdr 02:00:00:00:00:01 dev %[1]s\n", end, here[0], here[1], there[0], there[1]))
	}
	var err error
	var thread, wire int
	m.onFar(func() {
		thread = unix.Gettid()
		err = unix.Unshare(unix.CLONE_NEWNET)
	})
	if err == nil {
		err = cmp.Or(ip(fmt.Sprintf("link add near index %d type veth peer name far netns %d\n", cable, thread)), plug("near", near, far))
	}
	if err == nil {
		m.onFar(func() { err = plug("far", far, near) })
	}
	if err != nil {
		t.Skipf("it needs network namespaces, IPv6, veth and ip: %v", err)
	}
	m.onFar(func() {
		all := binary.NativeEndian.Uint16(binary.BigEndian.AppendUint16(nil, unix.ETH_P_ALL))
		wire, err = unix.Socket(unix.AF_PACKET, unix.SOCK_DGRAM|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, int(all))
	})
	testkit.Must(t, err)
	m.wire = os.NewFile(uintptr(wire), "wire")
	testkit.Must(t, m.wire.SetDeadline(time.Now().Add(2*testkit.Patience)))
	for _, ip := range own {
		listen(t, "tcp", netip.AddrPortFrom(ip, serverPort).String())
	}
	return m
}

// arrivals returns the ways in which packets have come to the far machine since the last call.
func (m *machines) arrivals() (names []string) {
	fd, last := socketFor(far[0], unix.SOCK_DGRAM, lastPort)
	defer unix.Close(fd)
	testkit.Must(m, unix.Sendto(fd, []byte("x"), 0, last))
	for packet := make([]byte, 2000); ; {
		_, err := m.wire.Read(packet)
		testkit.Must(m, err)
		version, protocol, header := packet[0]>>4, packet[9], 20
		if version == 6 {
			protocol = packet[6]
			header = 40
		}
		switch port := int(binary.BigEndian.Uint16(packet[header+2:])); {
		case protocol != unix.IPPROTO_TCP && protocol != unix.IPPROTO_UDP || port < firstPort || port > lastPort:
		case port == lastPort:
			slices.Sort(names)
			return slices.Compact(names)
		default:
			names = append(names, fmt.Sprintf("%s over IPv%d", ways[port-firstPort].name, version))
		}
	}
}

// outbound returns the ways in which a command has reached the far machine, and its own.
func (m *machines) outbound(start func(*exec.Cmd) error) (toFar []string, toOwn string) {
	var out strings.Builder
	cmd := m.role("send")
	cmd.Stdout = &out
	cmd.Stderr = os.Stderr
	testkit.Must(m, cmp.Or(start(cmd), cmd.Wait()))
	return m.arrivals(), strings.Join(strings.Fields(out.String()), " ")
}

// reached counts the connections and the datagrams that a command has got.
type reached struct{ fromFar, fromOwn, datagrams int }

func (m *machines) inbound(start func(*exec.Cmd) error, args ...string) (got reached) {
	cmd := m.role("listen", args...)
	cmd.Stderr = os.Stderr
	input, _ := cmd.StdinPipe()
	output, _ := cmd.StdoutPipe()
	testkit.Must(m, start(cmd))
	printed := bufio.NewReader(output)
	_, err := printed.ReadByte()
	testkit.Must(m, err)
	reach := func(network string, ip netip.Addr, port int) int {
		conn, err := net.DialTimeout(network, netip.AddrPortFrom(ip, uint16(port)).String(), testkit.Patience)
		if err != nil {
			return 0
		}
		defer conn.Close()
		_, _ = conn.Write([]byte("x"))
		return 1
	}
	for family := range near {
		m.onFar(func() {
			reach("udp", near[family], firstPort+1)
			reach("udp", near[family], firstPort+2)
			got.fromFar += reach("tcp", near[family], firstPort) // its answer comes after those have arrived
		})
		got.fromOwn += reach("tcp", own[family], firstPort)
	}
	input.Close()
	datagrams, err := io.ReadAll(printed)
	testkit.Must(m, errors.Join(err, cmd.Wait()))
	got.datagrams = len(datagrams)
	m.arrivals()
	return got
}

func TestLoopbackBetweenTwoMachines(t *testing.T) {
	const variable = "SANDBOX_TEST_IS_NEAR"
	if os.Getenv(variable) == "" {
		t.Parallel()
		cmd := exec.Command("/proc/self/exe", "-test.run=^"+t.Name()+"$")
		cmd.Env = append(os.Environ(), variable+"=1", "PATH="+os.Getenv("PATH")+":/usr/sbin:/sbin")
		if os.Geteuid() == 0 {
			cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: unix.CLONE_NEWNET}
		} else {
			cmd.SysProcAttr = &syscall.SysProcAttr{
				Cloneflags:  unix.CLONE_NEWNET | unix.CLONE_NEWUSER,
				UidMappings: []syscall.SysProcIDMap{{ContainerID: os.Geteuid(), HostID: os.Geteuid(), Size: 1}},
				GidMappings: []syscall.SysProcIDMap{{ContainerID: os.Getegid(), HostID: os.Getegid(), Size: 1}},
				AmbientCaps: []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_NET_ADMIN, unix.CAP_NET_RAW},
			}
		}
		again(t, cmd)
		return
	}
	m := newMachines(t)
	m.Loopback = false
	if toFar, toOwn := m.outbound(m.start); len(toFar) != 2*len(ways) || toOwn != "TCP UDP TCP UDP" {
		t.Fatalf("with the network open it reaches the other machine by %q, and its own by %q", toFar, toOwn)
	}
	if got := m.inbound(m.start, "wait"); got != (reached{2, 2, 4}) {
		t.Fatalf("with the network open it gets %+v", got)
	}
	m.Loopback = true
	for _, l := range []Layers{m.layers, withNoNamespaces(m.layers)} {
		m.layers = l
		want := "TCP TCP"
		if l.ownNetwork {
			want = "TCP UDP TCP UDP"
		}
		if toFar, toOwn := m.outbound(m.start); toFar != nil || toOwn != want {
			t.Errorf("%#v: it reaches the other machine by %q, and its own by %q", l, toFar, toOwn)
		}
		if got := m.inbound(m.start); got != (reached{fromOwn: 2}) {
			t.Errorf("%#v: it gets %+v", l, got)
		}
	}
	out, _ := m.run(fmt.Sprintf("timeout 60 bash -c 'echo >/dev/tcp/%s/%d'", far[0], serverPort))
	if !m.Policy(m.mode, "").MayHaveCaused(out, true) {
		t.Errorf("a connection to the other machine does not give up: %s", out)
	}
}

func makeManySockets() {
	count, _ := strconv.Atoi(os.Args[1])
	for range count {
		fd, _ := socketFor(own[0], unix.SOCK_STREAM, 0)
		if _, err := unix.Getsockname(fd); err != nil {
			log.Fatalf("descriptor %d: %v", fd, err)
		}
		unix.Close(fd)
	}
}

// Our threads get signals all the time: from children that end, and from the runtime.
func TestSocketsAreMadeWhileWeGetSignals(t *testing.T) {
	s := atHome(t)
	if !s.layers.Seccomp {
		t.Skip(s.layers)
	}
	s.Loopback = true
	cmd := s.role("sockets", "300")
	cmd.Stderr = os.Stderr
	testkit.Must(t, s.start(cmd))
	ended := make(chan error, 1)
	go func() { ended <- cmd.Wait() }()
	for len(ended) == 0 {
		threads, _ := os.ReadDir("/proc/self/task")
		for _, thread := range threads {
			id, _ := strconv.Atoi(thread.Name())
			_ = unix.Tgkill(os.Getpid(), id, unix.SIGURG)
		}
	}
	testkit.Must(t, <-ended)
}
