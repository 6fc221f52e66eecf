package telemetry_test

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"

	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.opentelemetry.io/otel/trace"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/testkit"
	"github.com/midturn/midturn/llm"
	"github.com/midturn/midturn/llm/llmtest"
	"github.com/midturn/midturn/telemetry"
	"github.com/midturn/midturn/tool"
)

// steeredRun traces a run that calls a tool, is steered meanwhile from another trace, and then fails.
func steeredRun(t *testing.T, content bool) (spans []sdktrace.ReadOnlySpan, metrics metricdata.ResourceMetrics) {
	recorder, reader := tracetest.NewSpanRecorder(), sdkmetric.NewManualReader()
	provider := sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(recorder))
	send := func(ctx context.Context, s *midturn.Session, name string) midturn.Receipt {
		ctx, span := provider.Tracer("").Start(ctx, name, trace.WithNewRoot())
		defer span.End()
		receipt, err := s.Send(ctx, midturn.Input{Text: "secret " + name, Behavior: midturn.AsSteer})
		testkit.Must(t, err)
		return receipt
	}
	query := tool.New("query", "", func(ctx context.Context, _ struct{}, _ tool.Call) (tool.Result, error) {
		_, span := provider.Tracer("").Start(ctx, "SELECT")
		span.End()
		s, _ := midturn.Serving(ctx)
		send(ctx, s, "steer")
		return tool.Result{}, errors.New("secret result")
	})
	first := llmtest.Use("query", "{}")
	first.Usage = llm.Usage{Input: 10, CacheRead: 90, Output: 7}
	s, err := midturn.Open(t.Context(), midturn.Config{
		System: "secret system", Tools: []tool.Tool{query},
		Model: llmtest.Script(first, llmtest.Reply{Text: "secret reply", Err: &llm.Error{Kind: llm.Quota, Message: "secret error"}}),
		Extensions: []midturn.Extension{telemetry.Extension(telemetry.Options{
			TracerProvider: provider, MeterProvider: sdkmetric.NewMeterProvider(sdkmetric.WithReader(reader)), Content: content,
		})},
	})
	testkit.Must(t, err)
	send(t.Context(), s, "prompt")
	testkit.Must(t, errors.Join(s.WaitIdle(t.Context()), s.Close(), reader.Collect(t.Context(), &metrics)))
	return recorder.Ended(), metrics
}

func outline(spans []sdktrace.ReadOnlySpan) (lines []string) {
	names := map[trace.SpanID]string{}
	for _, span := range spans {
		names[span.SpanContext().SpanID()] = span.Name()
	}
	for _, span := range spans {
		line := span.Name() + " <" + names[span.Parent().SpanID()] + ">"
		for _, link := range span.Links() {
			line += " ~" + names[link.SpanContext.SpanID()]
		}
		for _, a := range span.Attributes() {
			line += fmt.Sprintf(" %s=%s", a.Key, a.Value.String())
		}
		lines = append(lines, line+" "+span.Status().Description)
	}
	return lines
}

func has(t *testing.T, lines []string, parts ...string) {
	t.Helper()
	if !slices.ContainsFunc(lines, func(line string) bool {
		return !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(line, part) })
	}) {
		t.Errorf("no line has %q:\n%s", parts, strings.Join(lines, "\n"))
	}
}

func TestSpansFollowTheInputsAndHoldNoContent(t *testing.T) {
	spans, metrics := steeredRun(t, false)
	lines := outline(spans)
	has(t, lines, "invoke_agent <prompt>", "midturn.run.stopped=error", "error.type=quota", "gen_ai.conversation.id=")
	has(t, lines, "chat scripted <invoke_agent> ~prompt gen_ai", "gen_ai.usage.input_tokens=100", "gen_ai.usage.cache_read.input_tokens=90", "tool_call")
	has(t, lines, "execute_tool query <invoke_agent> ~prompt gen_ai", "error.type=tool_error")
	has(t, lines, "SELECT <execute_tool query>")
	has(t, lines, "chat scripted <invoke_agent> ~prompt ~steer", "error.type=quota", "midturn.usage.unreported=true")
	if all := strings.Join(lines, "\n"); strings.Contains(all, "secret") || len(lines) != 7 {
		t.Errorf("the spans are:\n%s", all)
	}
	lines = nil
	for _, m := range metrics.ScopeMetrics[0].Metrics {
		lines = append(lines, fmt.Sprintf("%s %+v", m.Name, m.Data))
	}
	has(t, lines, "gen_ai.client.token.usage", "Sum:100", "Sum:7")
	has(t, lines, "gen_ai.client.operation.duration", "invoke_agent", "execute_tool", "chat")
	has(t, lines, "midturn.input.wait.duration", "prompt", "steer")
}

func TestContentIsAddedIfAskedFor(t *testing.T) {
	spans, _ := steeredRun(t, true)
	has(t, outline(spans), "secret system", `"content":"secret steer"`, `"response":"secret result"`, "secret reply", "secret error")
}

func TestOnlyTheAPIIsLinked(t *testing.T) {
	out, err := exec.Command("go", "list", "-deps", ".").Output()
	if err != nil || strings.Contains(string(out), "otel/sdk") {
		t.Errorf("%v: %s", err, out)
	}
}

func TestEachOfSeveralExtensionsGetsItsOwnTrace(t *testing.T) {
	config := midturn.Config{Model: llmtest.Script(llmtest.Use("missing", "{}"), llmtest.Say("done"))}
	var recorders []*tracetest.SpanRecorder
	for range 3 {
		recorder := tracetest.NewSpanRecorder()
		recorders = append(recorders, recorder)
		config.Extensions = append(config.Extensions, telemetry.Extension(telemetry.Options{TracerProvider: sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(recorder))}))
	}
	s, err := midturn.Open(t.Context(), config)
	testkit.Must(t, err)
	_, err = s.Prompt(t.Context(), midturn.Input{Text: "task"})
	testkit.Must(t, errors.Join(err, s.Close()))
	for i, recorder := range recorders {
		spans := recorder.Ended()
		if len(spans) != 4 {
			t.Fatalf("extension %d has the spans %q", i, outline(spans))
		}
		for _, span := range spans[:3] {
			if !span.Parent().Equal(spans[3].SpanContext()) {
				t.Errorf("in extension %d, %s is not a child of its run", i, span.Name())
			}
		}
	}
}
