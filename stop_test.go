package midturn_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/testkit"
	"github.com/midturn/midturn/journal"
	"github.com/midturn/midturn/llm/llmtest"
)

// lateOnce is a journal whose first append takes as long as a stop waits before its cancel goes ahead alone.
type lateOnce struct {
	journal.Memory
	came bool
}

func (j *lateOnce) Append(ctx context.Context, req journal.AppendRequest) error {
	if !j.came {
		j.came = true
		time.Sleep(20 * time.Millisecond)
	}
	return j.Memory.Append(ctx, req)
}

// The cancel and the store wake at the same instant, in an order that the scheduler chooses. So it takes many tries.
func TestAStopsEarlyCancelSparesTheNextRun(t *testing.T) {
	for range 200 {
		synctest.Test(t, func(t *testing.T) {
			s := hosted(t, new(lateOnce), midturn.Config{Model: llmtest.Script(llmtest.Say("done"))})
			go func() {
				if _, err := s.Steer(t.Context(), midturn.Input{Text: "held"}); err != nil {
					t.Error(err)
				}
			}()
			synctest.Wait()
			_, err := s.Stop(t.Context())
			testkit.Must(t, err)
			mustAnswer(t, s, "next")
		})
	}
}
