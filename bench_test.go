package midturn_test

import (
	"context"
	"fmt"
	"iter"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/journal"
	"github.com/midturn/midturn/llm"
	"github.com/midturn/midturn/llm/llmtest"
	"github.com/midturn/midturn/tool"
)

// atBothSizes shows growth: ten times the work should cost at most about ten times as much.
func atBothSizes(b *testing.B, small int, run func(b *testing.B, size int)) {
	for _, size := range []int{small, 10 * small} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			b.ReportAllocs()
			run(b, size)
		})
	}
}

// parrot replies at once, with one text so many times.
type parrot struct {
	text  string
	times int
}

var kilobyte = strings.Repeat("lorem ipsum ", 85)

func (parrot) Info() llm.Info { return llm.Info{Provider: "bench", ID: "parrot"} }

func (p parrot) Stream(context.Context, *llm.Request) iter.Seq2[llm.Chunk, error] {
	return func(yield func(llm.Chunk, error) bool) {
		for range p.times {
			if !yield(llm.Chunk{Type: llm.TextBlock, Text: p.text}, nil) {
				return
			}
		}
		yield(llm.Chunk{Stop: llm.StopDone, Usage: &llm.Usage{Input: 1}}, nil)
	}
}

// history returns a journal with so many messages of 1 KB.
func history(messages int) *journal.Memory {
	j := &journal.Memory{}
	s := must(midturn.Open(ctx, midturn.Config{Model: parrot{kilobyte, 1}, Journal: j}))
	defer s.Close()
	for range messages / 2 {
		must(s.Prompt(ctx, midturn.Input{Text: kilobyte}))
	}
	return j
}

func BenchmarkOpen(b *testing.B) {
	atBothSizes(b, 2000, func(b *testing.B, messages int) {
		var records [][]byte
		for record, err := range history(messages).Read(ctx, journal.ReadRequest{}) {
			records = append(records, must(record, err))
		}
		file := must(journal.OpenFile(filepath.Join(b.TempDir(), "s.jsonl")))
		check(b, file.Append(ctx, journal.AppendRequest{Records: records}), file.Close())
		for b.Loop() {
			check(b, must(midturn.Open(ctx, midturn.Config{Model: parrot{}, Journal: must(journal.OpenFile(file.Path()))})).Close())
		}
	})
}

// BenchmarkTurn is one prompt and its reply, behind so many messages.
func BenchmarkTurn(b *testing.B) {
	atBothSizes(b, 2000, func(b *testing.B, messages int) {
		s := must(midturn.Open(ctx, midturn.Config{Model: parrot{"ok", 1}, Journal: history(messages)}))
		defer s.Close()
		for b.Loop() {
			must(s.Prompt(ctx, midturn.Input{Text: "go on"}))
		}
	})
}

// BenchmarkQueue queues so many inputs, and has each heard on a turn of its own.
func BenchmarkQueue(b *testing.B) {
	for _, watched := range []bool{false, true} {
		b.Run(fmt.Sprint("watched=", watched), func(b *testing.B) {
			atBothSizes(b, 100, func(b *testing.B, inputs int) {
				for b.Loop() {
					s := must(midturn.Open(ctx, midturn.Config{Model: parrot{"ok", 1}, Journal: &journal.Memory{}}))
					if watched {
						s.Subscribe(func(midturn.Event) {})
					}
					for range inputs {
						must(s.Steer(ctx, midturn.Input{Text: "use tabs"}))
					}
					check(b, s.Resume(ctx), s.WaitIdle(ctx), s.Close())
				}
			})
		})
	}
}

// BenchmarkDeltas streams a reply of so many pieces to a listener.
func BenchmarkDeltas(b *testing.B) {
	atBothSizes(b, 2000, func(b *testing.B, deltas int) {
		for b.Loop() {
			s := must(midturn.Open(ctx, midturn.Config{Model: parrot{"word ", deltas}}))
			s.Subscribe(func(midturn.Event) {})
			must(s.Prompt(ctx, midturn.Input{Text: "talk"}))
			check(b, s.Close())
		}
	})
}

// BenchmarkChildren has so many children work at once, each with a file. It also reports what one holds while its reply is under way.
func BenchmarkChildren(b *testing.B) {
	atBothSizes(b, 10, func(b *testing.B, children int) {
		calls := slices.Repeat([]llm.Call{{Name: "agent", Arguments: []byte(`{"description":"part","prompt":"do a part"}`)}}, children)
		var held int64
		for b.Loop() {
			var working sync.WaitGroup
			working.Add(children)
			measured := make(chan struct{})
			below := &llmtest.Model{Respond: func(context.Context, *llm.Request) llmtest.Reply {
				working.Done()
				return llmtest.Reply{Text: "report", Until: measured}
			}}
			s := must(midturn.Open(ctx, midturn.Config{
				Model: llmtest.Script(llmtest.Reply{Calls: calls}, llmtest.Say("done")), Journal: must(journal.OpenFile(filepath.Join(b.TempDir(), "s.jsonl"))),
				Tools: []tool.Tool{midturn.Delegate("agent", "", midturn.Config{Model: below})}, Limits: midturn.Limits{Working: children},
			}))
			before := liveBytes(b)
			must(s.Send(ctx, midturn.Input{Text: "task"}))
			working.Wait()
			held = liveBytes(b) - before
			close(measured)
			check(b, s.WaitIdle(ctx), s.Close())
		}
		b.ReportMetric(float64(held)/float64(children)/1000, "kB/child")
	})
}

// liveBytes returns the size of the live heap and of the stacks.
func liveBytes(b *testing.B) int64 {
	b.StopTimer()
	defer b.StartTimer()
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc + stats.StackInuse)
}

// BenchmarkGrowth does each bounded job at a usual size and at ten times that.
func BenchmarkGrowth(b *testing.B) {
	quick := tool.Func("quick", "", func(context.Context, struct{}) (string, error) { return "ok", nil })
	pass := midturn.Extension{Name: "pass", OnInput: func(context.Context, *midturn.Session, midturn.Input) (midturn.Decision, error) {
		return midturn.Pass(), nil
	}}
	text := strings.Repeat("word ", 1000)
	for _, job := range []struct {
		name  string
		usual int
		reply func(size int) llmtest.Reply
		first func(s *midturn.Session, size int)
	}{
		{name: "reply kB", usual: 100, reply: func(size int) llmtest.Reply { return llmtest.Say(strings.Repeat(text, size/5)) }},
		{name: "calls", usual: 20, reply: func(size int) llmtest.Reply {
			return llmtest.Reply{Calls: slices.Repeat([]llm.Call{{Name: "quick", Arguments: []byte("{}")}}, size)}
		}},
		{name: "inputs through a handler", usual: 100, first: func(s *midturn.Session, size int) {
			var sending sync.WaitGroup
			for range size {
				sending.Go(func() { must(s.Steer(ctx, midturn.Input{Text: text})) })
			}
			sending.Wait()
		}},
		{name: "resets", usual: 20, first: func(s *midturn.Session, size int) {
			for range size {
				must(s.Steer(ctx, midturn.Input{Text: text}))
				must(s.Reset(ctx))
			}
		}},
	} {
		for _, size := range []int{job.usual, 10 * job.usual} {
			b.Run(fmt.Sprint(job.name, "=", size), func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					replies := []llmtest.Reply{llmtest.Say("done")}
					if job.reply != nil {
						replies = slices.Insert(replies, 0, job.reply(size))
					}
					s := must(midturn.Open(ctx, midturn.Config{
						Model: llmtest.Script(replies...), Tools: []tool.Tool{quick}, Extensions: []midturn.Extension{pass},
						Journal: &journal.Memory{}, SteeringMode: midturn.All,
					}))
					if job.first != nil {
						job.first(s, size)
					}
					must(s.Prompt(ctx, midturn.Input{Text: "task"}))
					check(b, s.Close())
				}
			})
		}
	}
}
