package pg

import (
	"context"
	"errors"
	"net"
	"slices"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// headStart is how long a host is tried alone. So one that leads nowhere costs the next no connect_timeout.
const headStart = 250 * time.Millisecond

// conn is a connection that knows when it was last heard of.
type conn struct {
	*pgx.Conn
	// onTraffic, if set, is called whenever bytes have moved.
	onTraffic atomic.Pointer[func()]
}

// dial connects to the first of the hosts that lets us in and, if we are to write, takes writes.
func (s source) dial(ctx context.Context, access Access) (*conn, error) {
	hosts, err := s.hosts()
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	type outcome struct {
		conn *conn
		err  error
	}
	outcomes := make(chan outcome)
	var failures []error
	for tried := 0; len(failures) < len(hosts); {
		var passed <-chan time.Time
		if tried < len(hosts) {
			next := hosts[tried]
			go func() {
				c, err := next.dial(ctx, access)
				select {
				case outcomes <- outcome{c, err}:
				case <-ctx.Done():
					if err == nil {
						c.close()
					}
				}
			}()
			tried++
			passed = time.After(headStart)
		}
		select {
		case o := <-outcomes:
			if o.err == nil {
				return o.conn, nil
			}
			failures = append(failures, o.err)
		case <-passed:
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
	return nil, errors.Join(failures...)
}

var errReadOnly = errors.New("the server takes no writes, since it is a standby, or set to be read-only as some are when they are full")

func (h host) dial(ctx context.Context, access Access) (_ *conn, err error) {
	c := new(conn)
	dial := h.DialFunc
	h.DialFunc = func(ctx context.Context, network, address string) (net.Conn, error) {
		socket, err := dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return watchedSocket{socket, c}, nil
	}
	if wanted := h.ValidateConnect; access == ReadWrite { // wanted is target_session_attrs
		h.ValidateConnect = func(ctx context.Context, server *pgconn.PgConn) error {
			switch err := pgconn.ValidateConnectTargetSessionAttrsReadWrite(ctx, server); {
			case errors.Is(err, pgconn.ErrReadOnlyConnection):
				return errReadOnly
			case err != nil || wanted == nil:
				return err
			}
			return wanted(ctx, server)
		}
	}
	c.Conn, err = pgx.ConnectConfig(ctx, h.ConnConfig)
	return c, err
}

// close does not wait for the server, which may be gone.
func (c *conn) close() {
	ctx, cancel := context.WithTimeout(context.Background(), 100*time.Millisecond)
	defer cancel()
	_ = c.Close(ctx)
}

// watchedSocket tells its connection of traffic, so that a long transfer is not taken for silence.
type watchedSocket struct {
	net.Conn
	of *conn
}

func (s watchedSocket) Read(p []byte) (int, error) {
	defer s.moved()
	return s.Conn.Read(p)
}

func (s watchedSocket) Write(p []byte) (written int, _ error) {
	for part := range slices.Chunk(p, 256<<10) {
		n, err := s.Conn.Write(part)
		written += n
		if err != nil {
			return written, err
		}
		s.moved()
	}
	return written, nil
}

func (s watchedSocket) moved() {
	if tell := s.of.onTraffic.Load(); tell != nil {
		(*tell)()
	}
}
