package pgtest

import (
	"errors"
	"net"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/midturn/midturn/internal/testkit"
)

// Link is a way to a database that can go wrong, as a name in the DNS or a load balancer is one.
type Link struct {
	// Address is its host and port.
	Address string
	// OnSend, if set, sees what a client has sent before the database does.
	OnSend atomic.Pointer[func([]byte)]

	mu     sync.Mutex
	target string
	open   chan struct{} // closed unless the link is cut
	lines  map[*line]bool
}

// line is one connection through a link.
type line struct {
	client, server net.Conn
	// deaf loses what the database sends, and mute what the client does.
	deaf, mute atomic.Bool
}

// NewLink returns a link to the server at an address.
func NewLink(t testing.TB, target string) *Link {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	testkit.Must(t, err)
	l := &Link{Address: listener.Addr().String(), target: target, open: make(chan struct{}), lines: map[*line]bool{}}
	close(l.open)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go l.carry(client)
		}
	}()
	return l
}

// URL returns that of the database behind the link.
func (l *Link) URL() string { return URL(l.Address) }

// Cut holds back what clients send, until mend is called. It loses nothing, but
// delivers late: also what a client had sent before it gave the connection up.
func (l *Link) Cut() (mend func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	open := make(chan struct{})
	l.open = open
	return sync.OnceFunc(func() { close(open) })
}

// Silence makes the connections so far lead nowhere, for good. New ones work.
func (l *Link) Silence() {
	l.each(func(c *line) {
		c.mute.Store(true)
		c.deaf.Store(true)
	})
}

// LoseAnswers is Silence, but the database still hears what is sent.
func (l *Link) LoseAnswers() { l.each(func(c *line) { c.deaf.Store(true) }) }

// LeadTo breaks the connections so far, and leads new ones to another server.
func (l *Link) LeadTo(target string) {
	l.mu.Lock()
	l.target = target
	l.mu.Unlock()
	l.each((*line).close)
}

func (l *Link) each(do func(*line)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for c := range l.lines {
		do(c)
	}
}

func (c *line) close() { _ = errors.Join(c.client.Close(), c.server.Close()) }

func (l *Link) carry(client net.Conn) {
	l.mu.Lock()
	server, err := net.Dial("tcp", l.target)
	if err != nil {
		l.mu.Unlock()
		_ = client.Close()
		return
	}
	c := &line{client: client, server: server}
	l.lines[c] = true
	l.mu.Unlock()

	var both sync.WaitGroup
	both.Go(c.carryAnswers)
	l.carryStatements(c)
	_ = server.(*net.TCPConn).CloseWrite() // so that the database reads to the end
	both.Wait()
	c.close()
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.lines, c)
}

func (l *Link) carryStatements(c *line) {
	for buffer := make([]byte, 64<<10); ; {
		n, err := c.client.Read(buffer)
		l.mu.Lock()
		open := l.open
		l.mu.Unlock()
		<-open
		if see := l.OnSend.Load(); see != nil {
			(*see)(buffer[:n])
		}
		if !c.mute.Load() {
			_, _ = c.server.Write(buffer[:n]) // carryAnswers finds out if it has gone
		}
		if err != nil {
			return
		}
	}
}

func (c *line) carryAnswers() {
	for buffer := make([]byte, 64<<10); ; {
		n, err := c.server.Read(buffer)
		if !c.deaf.Load() {
			_, _ = c.client.Write(buffer[:n]) // carryStatements finds out if it has gone
			if err != nil {
				_ = c.client.Close()
			}
		}
		if err != nil {
			return
		}
	}
}
