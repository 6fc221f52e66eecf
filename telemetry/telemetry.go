// Package telemetry gives a session's runs, model requests and tool calls OpenTelemetry
// spans and metrics, by the GenAI semantic conventions of version 1.41. It imports only the
// API, so the program chooses the SDK and the exporters.
//
// The spans are:
//
//   - "invoke_agent", for a run, with midturn.run.stopped. A sub-agent's adds its type, or else its tool, to the name.
//   - "chat MODEL", for each request, retries and summaries too. It has midturn.request.purpose, and
//     the tokens and midturn.usage.cost, or midturn.usage.unreported.
//   - "execute_tool NAME", for each call until it ends or asks, with midturn.call.waits if it has no result yet.
//     One that starts a sub-agent lasts until the report, or until its session closes, and gets a new span when that goes on.
//
// The links to an input's span cross replicas, but outlast neither a restart nor a move.
//
// The metrics are gen_ai.client.operation.duration, gen_ai.client.token.usage, and
// midturn.input.wait.duration, the time from an input's acceptance to its delivery.
package telemetry

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/trace"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/base/llmx"
	"github.com/midturn/midturn/internal/core/observe"
	"github.com/midturn/midturn/internal/core/private"
	"github.com/midturn/midturn/llm"
	"github.com/midturn/midturn/tool"
)

// Options say where spans and metrics go. The default providers are the global ones.
type Options struct {
	TracerProvider trace.TracerProvider
	MeterProvider  metric.MeterProvider
	// Content adds what was said to the spans: prompts, replies, arguments, results and the text of errors.
	Content bool
}

const scope = "github.com/midturn/midturn/telemetry"

// observer follows any number of sessions.
type observer struct {
	options        Options // with both providers
	tracer         trace.Tracer
	duration, wait metric.Float64Histogram
	tokens         metric.Int64Histogram
}

// Extension returns one that any number of sessions may have. Put it first among their extensions. It follows their sub-agents too.
//
// A run's span is a child of the span in the context with which its latest input was sent. Requests and calls are its
// children, and link to the span of each input that they serve. A model and a tool find their own in their context.
// A sub-agent's run is a child of the call that waits for its report.
func Extension(options Options) midturn.Extension {
	options.TracerProvider = cmp.Or(options.TracerProvider, otel.GetTracerProvider())
	options.MeterProvider = cmp.Or(options.MeterProvider, otel.GetMeterProvider())
	meter := options.MeterProvider.Meter(scope)
	seconds := metric.WithExplicitBucketBoundaries(0.01, 0.02, 0.04, 0.08, 0.16, 0.32, 0.64, 1.28, 2.56, 5.12, 10.24, 20.48, 40.96, 81.92)
	o := &observer{options: options, tracer: options.TracerProvider.Tracer(scope)}
	var errs [3]error
	o.duration, errs[0] = meter.Float64Histogram("gen_ai.client.operation.duration", metric.WithUnit("s"), seconds)
	o.wait, errs[1] = meter.Float64Histogram("midturn.input.wait.duration", metric.WithUnit("s"), seconds, metric.WithDescription("The time from an input's acceptance to its delivery."))
	o.tokens, errs[2] = meter.Int64Histogram("gen_ai.client.token.usage", metric.WithUnit("{token}"),
		metric.WithExplicitBucketBoundaries(1, 4, 16, 64, 256, 1024, 4096, 16384, 65536, 262144, 1048576, 4194304, 16777216, 67108864))
	return midturn.Extension{Name: "telemetry", Start: func(_ context.Context, s *midturn.Session) error {
		return errors.Join(o.follow(private.Of(s).Observers), errors.Join(errs[:]...))
	}}
}

// follow joins a session, unless that is a sub-agent whose parent reports to the same providers: all would count twice.
func (o *observer) follow(session *observe.Tracker) error {
	for _, inherited := range session.Parent.All() {
		other, ok := inherited.(*observer)
		switch {
		case !ok || other.options.TracerProvider != o.options.TracerProvider || other.options.MeterProvider != o.options.MeterProvider:
		case other.options.Content != o.options.Content:
			return errors.New("a sub-agent is traced by its parent's extension, whose Content differs: leave out its own")
		default:
			return nil
		}
	}
	session.Add(o)
	return nil
}

func (*observer) Sender(ctx context.Context) context.Context {
	return trace.ContextWithSpanContext(context.Background(), trace.SpanContextFromContext(ctx))
}

// operation is a span, and what its metrics need.
type operation struct {
	*observer
	span  trace.Span
	began time.Time
	// labels have few values, so metrics take them too.
	labels []attribute.KeyValue
}

// begin starts an operation on a subject, and returns ctx with its span.
func (o *observer) begin(ctx context.Context, in observe.Scope, began time.Time, kind trace.SpanKind, name, subject string, labels ...attribute.KeyValue) (context.Context, *operation) {
	parent, links := context.Background(), []trace.Link(nil)
	for _, input := range in.Inputs {
		if link := trace.LinkFromContext(input.Sender); link.SpanContext.IsValid() {
			parent, links = input.Sender, append(links, link)
		}
	}
	op := &operation{observer: o, began: began, labels: append(labels, attribute.String("gen_ai.operation.name", name))}
	_, op.span = o.tracer.Start(cmp.Or(in.Within, parent), strings.TrimSpace(name+" "+subject),
		trace.WithSpanKind(kind), trace.WithTimestamp(began), trace.WithLinks(links...),
		trace.WithAttributes(op.labels...), trace.WithAttributes(attribute.String("gen_ai.conversation.id", in.SessionID)))
	return trace.ContextWithSpan(ctx, op.span), op
}

// end ends an operation, which has failed if there is a kind of error.
func (op *operation) end(ctx context.Context, kind string, err error) {
	if kind != "" {
		op.labels = append(op.labels, attribute.String("error.type", kind))
		op.span.SetAttributes(op.labels...)
		op.span.SetStatus(codes.Error, "")
		if op.options.Content && err != nil {
			op.span.SetStatus(codes.Error, err.Error())
		}
	}
	op.duration.Record(context.WithoutCancel(ctx), time.Since(op.began).Seconds(), metric.WithAttributes(op.labels...))
	op.span.End()
}

func kindOf(ctx context.Context, err error) string {
	switch failure, known := errors.AsType[*llm.Error](err); {
	case err == nil:
		return ""
	case ctx.Err() != nil:
		return "cancelled"
	case known:
		return string(failure.Kind)
	}
	return "_OTHER"
}

func modelLabels(model llm.Info) []attribute.KeyValue {
	conventional := map[string]string{"google": "gcp.gemini", "mistral": "mistral_ai", "xai": "x_ai"}
	return []attribute.KeyValue{
		attribute.String("gen_ai.provider.name", cmp.Or(conventional[model.Provider], model.Provider)),
		attribute.String("gen_ai.request.model", model.ID),
	}
}

func (o *observer) Run(in observe.Scope, run observe.Run) (context.Context, func(string, error)) {
	labels := modelLabels(run.Model)
	if run.Agent != "" {
		labels = append(labels, attribute.String("gen_ai.agent.name", run.Agent))
	}
	ctx, op := o.begin(context.Background(), in, run.Began, trace.SpanKindInternal, "invoke_agent", run.Agent, labels...)
	return ctx, func(reason string, err error) {
		op.span.SetAttributes(attribute.String("midturn.run.stopped", reason))
		op.end(ctx, kindOf(ctx, err), err)
	}
}

func (o *observer) Request(ctx context.Context, in observe.Scope, req observe.Request) (context.Context, func(observe.Reply)) {
	ctx, op := o.begin(ctx, in, time.Now(), trace.SpanKindClient, "chat", req.Model.ID, modelLabels(req.Model)...)
	op.span.SetAttributes(attribute.String("midturn.request.purpose", req.Purpose))
	for _, input := range in.Inputs {
		if input.Fresh {
			o.wait.Record(ctx, input.Waited.Seconds(), metric.WithAttributes(attribute.String("midturn.input.behavior", cmp.Or(input.Behavior, "prompt"))))
		}
	}
	return ctx, func(reply observe.Reply) {
		op.count(ctx, reply)
		if reply.Err == nil {
			op.span.SetAttributes(attribute.StringSlice("gen_ai.response.finish_reasons", []string{finishReason(reply.Message)}))
		}
		if o.options.Content && op.span.IsRecording() {
			op.span.SetAttributes(exchange(req.Request, reply.Message)...)
		}
		op.end(ctx, kindOf(ctx, reply.Err), reply.Err)
	}
}

// count records a reply's usage, and nothing where the provider reported none.
func (op *operation) count(ctx context.Context, reply observe.Reply) {
	if reply.Unreported {
		op.span.SetAttributes(attribute.Bool("midturn.usage.unreported", true))
	}
	u := reply.Message.Usage
	if u.Total() == 0 {
		return
	}
	for kind, tokens := range map[string]int{"input": u.Total() - u.Output, "output": u.Output} { // the conventions count cached ones as input
		op.span.SetAttributes(attribute.Int("gen_ai.usage."+kind+"_tokens", tokens))
		op.tokens.Record(context.WithoutCancel(ctx), int64(tokens), metric.WithAttributes(op.labels...), metric.WithAttributes(attribute.String("gen_ai.token.type", kind)))
	}
	op.span.SetAttributes(attribute.Int("gen_ai.usage.cache_read.input_tokens", u.CacheRead), attribute.Int("gen_ai.usage.cache_creation.input_tokens", u.CacheWrite))
	if cost := u.Cost.Total(); cost > 0 {
		op.span.SetAttributes(attribute.Float64("midturn.usage.cost", cost))
	}
}

func (o *observer) Call(ctx context.Context, in observe.Scope, call llm.Call) (context.Context, func(tool.Result, bool)) {
	ctx, op := o.begin(ctx, in, time.Now(), trace.SpanKindInternal, "execute_tool", call.Name)
	op.span.SetAttributes(attribute.String("gen_ai.tool.name", call.Name), attribute.String("gen_ai.tool.call.id", call.ID))
	if o.options.Content {
		op.span.SetAttributes(attribute.String("gen_ai.tool.call.arguments", string(call.Arguments)))
	}
	return ctx, func(result tool.Result, waits bool) {
		kind := ""
		switch {
		case waits:
			op.span.SetAttributes(attribute.Bool("midturn.call.waits", true))
		case result.IsError:
			kind = "tool_error"
		}
		if o.options.Content && !waits {
			op.span.SetAttributes(attribute.String("gen_ai.tool.call.result", llmx.Text(result.Content)))
		}
		op.end(ctx, kind, nil)
	}
}
