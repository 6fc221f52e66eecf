package ptytest

import (
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"github.com/midturn/midturn/internal/testkit"
)

// cpuTime sums what the scheduler has given to the program's threads.
func (u *user) cpuTime() (total time.Duration) {
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", u.Process.Cmd.Process.Pid))
	if len(threads) == 0 {
		u.t.Skip("this kernel does not count CPU time by thread")
	}
	for _, thread := range threads {
		var used time.Duration
		_, err := fmt.Sscan(testkit.ReadFile(u.t, thread), &used)
		testkit.Must(u.t, err)
		total += used
	}
	return total
}

// BenchmarkIdle reports the CPU time that the real binary uses in a second with nothing to do.
func BenchmarkIdle(b *testing.B) {
	u := moveIn(b).start()
	u.ask("hello").Finish("Hello.")
	u.idle()
	time.Sleep(time.Second) // the renderer ticks for half a second after its last frame
	before := u.cpuTime()
	for b.Loop() {
		time.Sleep(time.Second)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64((u.cpuTime()-before).Microseconds())/float64(b.N), "cpu-µs/s")
}
