//go:build unix

package blackbox

import (
	"bufio"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/midturn/midturn/internal/protocol/httpapi"
	"github.com/midturn/midturn/internal/testkit"
	"github.com/midturn/midturn/internal/wire"
)

var full = flag.Bool("full", false, "run the load tests with 500 and 5,000 sessions, in place of 50")

const (
	// clients is how many requests are under way at once.
	clients     = 16
	memoryLimit = 1 << 30
)

// load is a server under test, and what its clients know.
type load struct {
	*server
	model    *model
	sessions int
}

func eachSize(t *testing.T, run func(*load)) {
	sizes := []int{50}
	if *full {
		sizes = []int{500, 5000}
	}
	for _, sessions := range sizes {
		t.Run(fmt.Sprint(sessions), func(t *testing.T) {
			m := newMachine(t).with("GOMAXPROCS=2")
			model := m.newModel()
			run(&load{m.serve(model.Flags()...), model, sessions})
		})
	}
}

// TestLoad holds every session in the middle of a reply, with a client on its events, and steers it.
func TestLoad(t *testing.T) {
	eachSize(t, func(l *load) {
		empty := l.memory("VmRSS")
		l.begin()
		running := l.memory("VmRSS")
		settled := l.watchAll()
		watched := l.memory("VmRSS")

		acks := make([]time.Duration, l.sessions)
		l.each(func(i int) error {
			began := time.Now()
			receipt, err := l.send(i, "steer")
			acks[i] = time.Since(began)
			if err == nil && (receipt.Disposition != "queued" || receipt.Held) {
				err = fmt.Errorf("the steer did not join the run: %+v", receipt)
			}
			return err
		})
		if n := l.model.streaming.Load(); n != int64(l.sessions) {
			l.t.Fatalf("only %d sessions were still in mid-run", n)
		}
		l.model.release()
		testkit.Must(l.t, settled.Wait())
		l.account()
		l.t.Logf("%s; each session %d KiB, or %d KiB with a client on its events; peak %d MiB",
			percentiles(acks), (running-empty)/l.sessions>>10, (watched-empty)/l.sessions>>10, l.peak()>>20)
	})
}

// TestLoadKilled kills the server when half of the steers are acknowledged. The clients then resend everything.
func TestLoadKilled(t *testing.T) {
	eachSize(t, func(l *load) {
		l.begin()
		acked, peak := make([]bool, l.sessions), l.peak()
		var count atomic.Int64
		l.each(func(i int) error {
			_, err := l.send(i, "steer")
			acked[i] = err == nil
			if acked[i] && count.Add(1) == int64(l.sessions/2) {
				return l.Cmd.Process.Kill()
			} else if errors.Is(err, errRefused) {
				return err
			}
			return nil
		})
		l.Kill()
		l.awaitStreams(l.model, 0)

		began := time.Now()
		l.server = l.serve(append(l.model.Flags(), "--resume-interrupted")...)
		l.awaitStreams(l.model, l.sessions)
		resumed := time.Since(began)
		acks := make([]time.Duration, l.sessions)
		l.each(func(i int) error {
			task, err := l.createAndPrompt(i)
			if err != nil {
				return err
			}
			began := time.Now()
			steer, err := l.send(i, "steer")
			acks[i] = time.Since(began)
			if err == nil && (!task.Duplicate || acked[i] && !steer.Duplicate) {
				err = fmt.Errorf("session %d lost an acknowledged input: %+v, %+v", i, task, steer)
			}
			return err
		})
		l.model.release()
		l.account()
		l.t.Logf("killed after %d steers; all resumed in %v; on resending, %s; peak %d MiB",
			count.Load(), resumed.Round(10*time.Millisecond), percentiles(acks), max(peak, l.peak())>>20)
	})
}

func (l *load) each(do func(i int) error) {
	l.t.Helper()
	var group errgroup.Group
	group.SetLimit(clients)
	for i := range l.sessions {
		group.Go(func() error { return do(i) })
	}
	testkit.Must(l.t, group.Wait())
}

// begin brings every session to the middle of its first reply.
func (l *load) begin() {
	l.each(func(i int) error {
		_, err := l.createAndPrompt(i)
		return err
	})
	l.awaitStreams(l.model, l.sessions)
}

func (l *load) createAndPrompt(i int) (wire.Receipt, error) {
	if _, err := l.call("POST", "", fmt.Sprintf(`{"id":"s%d"}`, i)); err != nil {
		return wire.Receipt{}, err
	}
	return l.send(i, "task")
}

// send sends the input of this name, whose id and text are particular to the session.
func (l *load) send(i int, name string) (receipt wire.Receipt, err error) {
	body, err := l.call("POST", fmt.Sprintf("/s%d/inputs", i), fmt.Sprintf(`{"inputId":"%s-%d","message":"%[1]s %d","behavior":"steer"}`, name, i))
	if err == nil {
		err = json.Unmarshal(body, &receipt)
	}
	return receipt, err
}

// watchAll gives each session a client, which must see its steer delivered once before the run settles.
func (l *load) watchAll() *errgroup.Group {
	var watchers errgroup.Group
	l.each(func(i int) error {
		resp, err := l.request("GET", fmt.Sprintf("%s/s%d/events", httpapi.SessionsPath, i), "")
		if err != nil {
			return err
		}
		watchers.Go(func() error {
			defer resp.Body.Close()
			delivered, lines := 0, bufio.NewScanner(resp.Body)
			for lines.Scan() && !strings.Contains(lines.Text(), `"agent_settled"`) {
				delivered += strings.Count(lines.Text(), fmt.Sprintf(`"inputId":"steer-%d","state":"delivered"`, i))
			}
			if delivered != 1 {
				return errors.Join(fmt.Errorf("the client of session %d saw its steer delivered %d times", i, delivered), lines.Err())
			}
			return nil
		})
		return nil
	})
	return &watchers
}

// account checks that each input is in its conversation once, in order, and is answered once.
func (l *load) account() {
	testkit.Eventually(l.t, "the runs to end", func() bool { return l.model.streaming.Load() == 0 && l.outcomes()["running"] == 0 })
	if got := l.outcomes(); got["done"] != l.sessions {
		l.t.Fatalf("the sessions ended as %v", got)
	}
	l.each(func(i int) error {
		var conversation struct {
			Messages []struct {
				InputID   string
				InReplyTo []string
			}
		}
		body, err := l.call("GET", fmt.Sprintf("/s%d/messages", i), "")
		if err := errors.Join(err, json.Unmarshal(body, &conversation)); err != nil {
			return err
		}
		var delivered, answered []string
		for _, m := range conversation.Messages {
			answered = append(answered, m.InReplyTo...)
			if m.InputID != "" {
				delivered = append(delivered, m.InputID)
			}
		}
		if want := []string{fmt.Sprint("task-", i), fmt.Sprint("steer-", i)}; !slices.Equal(delivered, want) || !slices.Equal(answered, want) {
			return fmt.Errorf("session %d delivered %q and answered %q", i, delivered, answered)
		}
		return nil
	})
}

// memory returns a figure of the server's process in bytes, or 0 on a system without /proc.
func (l *load) memory(name string) int {
	if runtime.GOOS != "linux" {
		return 0
	}
	_, figure, _ := strings.Cut(testkit.ReadFile(l.t, fmt.Sprintf("/proc/%d/status", l.Cmd.Process.Pid)), name+":")
	var kib int
	_, err := fmt.Sscan(figure, &kib)
	testkit.Must(l.t, err)
	return kib << 10
}

func (l *load) peak() int {
	peak := l.memory("VmHWM")
	if peak >= memoryLimit {
		l.t.Errorf("the server took %d MiB", peak>>20)
	}
	return peak
}

func percentiles(times []time.Duration) string {
	slices.Sort(times)
	at := func(percent int) time.Duration { return times[len(times)*percent/100].Round(10 * time.Microsecond) }
	return fmt.Sprintf("a steer is acknowledged in %v (median), %v (99th percentile)", at(50), at(99))
}
