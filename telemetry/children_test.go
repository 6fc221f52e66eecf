package telemetry_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/testkit"
	"github.com/midturn/midturn/journal"
	"github.com/midturn/midturn/llm"
	"github.com/midturn/midturn/llm/llmtest"
	"github.com/midturn/midturn/telemetry"
	"github.com/midturn/midturn/tool"
)

// backend is where one process's spans and metrics go.
type backend struct {
	t        *testing.T
	recorder *tracetest.SpanRecorder
	reader   *sdkmetric.ManualReader
	options  telemetry.Options
}

func newBackend(t *testing.T) *backend {
	b := &backend{t: t, recorder: tracetest.NewSpanRecorder(), reader: sdkmetric.NewManualReader()}
	b.options.TracerProvider = sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(b.recorder))
	b.options.MeterProvider = sdkmetric.NewMeterProvider(sdkmetric.WithReader(b.reader))
	return b
}

// open opens a lead with the tool "helper". Whatever calls "buy" asks first.
func (b *backend) open(j journal.Journal, helper midturn.Config, replies ...llmtest.Reply) *midturn.Session {
	guard := midturn.Extension{Name: "guard", BeforeCall: func(_ context.Context, _ *midturn.Session, call llm.Call) error {
		if call.Name == "buy" {
			return midturn.NeedApproval("Buy?")
		}
		return nil
	}}
	s, err := midturn.Open(b.t.Context(), midturn.Config{
		Model: script(replies...), Journal: j, Limits: midturn.Limits{Depth: 2},
		Tools:      []tool.Tool{midturn.Delegate("helper", "", helper)},
		Extensions: []midturn.Extension{telemetry.Extension(b.options), guard},
	})
	testkit.Must(b.t, err)
	return s
}

func send(t *testing.T, s *midturn.Session) {
	_, err := s.Send(t.Context(), midturn.Input{Text: "go"})
	testkit.Must(t, err)
	synctest.Wait()
}

// spans closes the session, and outlines its spans. None may be left open, or begin before its parent.
func (b *backend) spans(s *midturn.Session) []string {
	b.t.Helper()
	testkit.Must(b.t, s.Close())
	ended := b.recorder.Ended()
	if started := len(b.recorder.Started()); started != len(ended) {
		b.t.Errorf("%d spans began, and these ended: %q", started, outline(ended))
	}
	for _, span := range ended {
		i := slices.IndexFunc(ended, func(other sdktrace.ReadOnlySpan) bool { return other.SpanContext().Equal(span.Parent()) })
		if i >= 0 && span.StartTime().Before(ended[i].StartTime()) {
			b.t.Errorf("%s begins before %s", span.Name(), ended[i].Name())
		}
	}
	return outline(ended)
}

func (b *backend) tokens() (sum int) {
	var metrics metricdata.ResourceMetrics
	testkit.Must(b.t, b.reader.Collect(b.t.Context(), &metrics))
	for _, m := range metrics.ScopeMetrics[0].Metrics {
		if usage, ok := m.Data.(metricdata.Histogram[int64]); ok {
			for _, point := range usage.DataPoints {
				sum += int(point.Sum)
			}
		}
	}
	return sum
}

// script bills one token for each reply.
func script(replies ...llmtest.Reply) llm.Model {
	for i := range replies {
		replies[i].Usage.Output = 1
	}
	return llmtest.Script(replies...)
}

func delegate(name string) llmtest.Reply {
	return llmtest.Use(name, `{"description":"secret","prompt":"secret"}`)
}

func TestAChildsRunNestsUnderACallThatLastsUntilTheReport(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newBackend(t)
		finish := make(chan struct{})
		expert := midturn.Delegate("expert", "", midturn.Config{Model: script(llmtest.Reply{Text: "secret", Until: finish})})
		s := b.open(nil, midturn.Config{Model: script(delegate("expert"), llmtest.Say("secret")), Tools: []tool.Tool{expert}}, delegate("helper"), llmtest.Say("done"))
		send(t, s)
		if early := outline(b.recorder.Ended()); len(early) != 2 {
			t.Errorf("only two requests are over, but these have ended: %q", early)
		}
		close(finish)
		testkit.Must(t, s.WaitIdle(t.Context()))
		lines := b.spans(s)
		has(t, lines, "execute_tool helper <invoke_agent>")
		has(t, lines, "invoke_agent helper <execute_tool helper>", "gen_ai.agent.name=helper", "gen_ai.conversation.id="+s.Children()[0].SessionID+" ")
		has(t, lines, "execute_tool expert <invoke_agent helper>")
		has(t, lines, "invoke_agent expert <execute_tool expert>")
		has(t, lines, "chat scripted <invoke_agent expert>")
		if all := strings.Join(lines, "\n"); strings.Contains(all, "secret") || strings.Contains(all, "waits") || len(lines) != 10 {
			t.Errorf("the spans are:\n%s", all)
		}
		if tokens := b.tokens(); tokens != 5 || s.Usage().Requests != 5 {
			t.Errorf("%d tokens were counted, for %d requests of one each", tokens, s.Usage().Requests)
		}
	})
}

func TestAChildWithTheExtensionOfItsOwnCountsOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newBackend(t)
		other := newBackend(t)
		own := []midturn.Extension{telemetry.Extension(b.options), telemetry.Extension(other.options)}
		s := b.open(nil, midturn.Config{Model: script(llmtest.Say("found")), Extensions: own}, delegate("helper"), llmtest.Say("done"))
		send(t, s)
		if lines := b.spans(s); len(lines) != 6 || b.tokens() != 3 || other.tokens() != 1 {
			t.Errorf("%d and %d tokens, in %q", b.tokens(), other.tokens(), lines)
		}
		has(t, other.spans(s), "invoke_agent helper <>")
	})
}

func TestAChildCannotOptOutOfItsParentsContent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newBackend(t)
		own := []midturn.Extension{telemetry.Extension(b.options)}
		b.options.Content = true
		s := b.open(nil, midturn.Config{Extensions: own}, delegate("helper"), llmtest.Say("done"))
		send(t, s)
		has(t, b.spans(s), "execute_tool helper", "tool_error", "whose Content differs")
	})
}

func TestACallToAChildEndsWhateverBecomesOfIt(t *testing.T) {
	for name, end := range map[string]func(context.Context, *midturn.Session) error{
		"abort": func(ctx context.Context, s *midturn.Session) error { return s.Abort(ctx) },
		"cancel": func(ctx context.Context, s *midturn.Session) error {
			return s.CancelCall(ctx, s.Children()[0].CallID)
		},
		"reset": func(ctx context.Context, s *midturn.Session) error {
			_, err := s.Detach(ctx, "")
			synctest.Wait()
			_, resetErr := s.Reset(ctx)
			return errors.Join(err, resetErr)
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				b := newBackend(t)
				s := b.open(nil, midturn.Config{Model: script(llmtest.Reply{Until: make(chan struct{})})}, delegate("helper"), llmtest.Say("done"))
				send(t, s)
				testkit.Must(t, end(t.Context(), s))
				synctest.Wait()
				has(t, outline(b.recorder.Ended()), "execute_tool helper", "error.type=tool_error")
				has(t, b.spans(s), "invoke_agent helper <execute_tool helper>", "midturn.run.stopped=aborted")
			})
		})
	}
}

func TestACallThatStartsNoChildEndsAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newBackend(t)
		s := b.open(nil, midturn.Config{}, llmtest.Use("helper", `{"description":"d","prompt":" "}`), llmtest.Say("done"))
		send(t, s)
		has(t, outline(b.recorder.Ended()), "execute_tool helper", "error.type=tool_error")
		b.spans(s)
	})
}

func TestAfterARestartTheCallHasANewSpan(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		j := &journal.Memory{}
		buy := tool.Func("buy", "", func(context.Context, struct{}) (string, error) { return "bought", nil })
		helper := midturn.Config{Model: script(llmtest.Use("buy", "{}"), llmtest.Say("found")), Tools: []tool.Tool{buy}}
		first := newBackend(t)
		s := first.open(j, helper, delegate("helper"))
		send(t, s)
		has(t, first.spans(s), "execute_tool helper <invoke_agent>", "midturn.call.waits=true")

		idle := newBackend(t)
		if lines := idle.spans(idle.open(j, helper)); len(lines) > 0 {
			t.Errorf("a session that only waited has the spans %q", lines)
		}

		last := newBackend(t)
		s = last.open(j, helper, llmtest.Say("done"))
		time.Sleep(time.Hour) // of the bubble's clock
		_, err := s.Allow(t.Context(), s.Calls()[1].Call.ID)
		testkit.Must(t, errors.Join(err, s.WaitIdle(t.Context())))
		lines := last.spans(s)
		has(t, lines, "execute_tool helper <invoke_agent>")
		has(t, lines, "invoke_agent helper <execute_tool helper>")
		has(t, lines, "execute_tool buy <invoke_agent helper>")
		if len(lines) != 6 || first.tokens() != 2 || last.tokens() != 2 {
			t.Errorf("%d and %d tokens, in %q", first.tokens(), last.tokens(), lines)
		}
	})
}
