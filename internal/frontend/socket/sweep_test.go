package socket_test

import (
	"fmt"
	"math"
	"net"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/midturn/midturn/internal/frontend/socket"
	"github.com/midturn/midturn/internal/testkit"
)

func TestTheNextAgentOrSenderRemovesADeadOnesSocket(t *testing.T) {
	const noProcess = math.MaxInt32
	a, _ := listen(t, t.TempDir())
	for name, visit := range map[string]func(dir string) error{
		"a sender": func(dir string) error {
			_, err := socket.Near(t.Context(), dir, t.TempDir())
			return err
		},
		"an agent": func(dir string) error {
			stop, err := socket.Listen(dir, a, a.Current().Workspace)
			if err == nil {
				stop()
			}
			return err
		},
	} {
		dir := testkit.TempDir(t)
		bind := func(key string, pid int) *net.UnixListener {
			listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: filepath.Join(dir, fmt.Sprintf("%s-%d-x.sock", key, pid))})
			testkit.Must(t, err)
			listener.SetUnlinkOnClose(false)
			t.Cleanup(func() { _ = listener.Close() })
			return listener
		}
		killed, reused, starting := bind("killed", noProcess), bind("reused", os.Getpid()), bind("starting", os.Getpid())
		contained := bind("contained", noProcess)
		for _, refusing := range []net.Listener{killed, reused, starting} {
			testkit.Must(t, refusing.Close())
		}
		testkit.Must(t, os.Chtimes(reused.Addr().String(), time.Time{}, time.Unix(1, 0)))
		testkit.Must(t, visit(dir))
		if left, _ := filepath.Glob(filepath.Join(dir, "*")); !slices.Equal(left, []string{contained.Addr().String(), starting.Addr().String()}) {
			t.Errorf("%s left %v", name, left)
		}
	}
}
