package observe

import (
	"context"
	"slices"
	"time"

	"github.com/midturn/midturn/llm"
	"github.com/midturn/midturn/tool"
)

// join returns an observer that tells both. Each gets back only the contexts that it made.
func join(first, second Observer) Observer { return joined{first, second} }

type joined struct{ first, second Observer }

// contexts holds one of each observer's.
type contexts struct {
	context.Context
	second context.Context
}

func split(ctx context.Context) (first, second context.Context) {
	if both, ok := ctx.(contexts); ok {
		return both.Context, both.second
	}
	return ctx, ctx // it is nil, or from before the second joined
}

func (s Scope) split() (first, second Scope) {
	first.Run, second.Run = split(s.Run)
	first.Inputs = slices.Clone(s.Inputs)
	second.Inputs = slices.Clone(s.Inputs)
	for i, in := range s.Inputs {
		first.Inputs[i].Sender, second.Inputs[i].Sender = split(in.Sender)
	}
	return first, second
}

func (j joined) Sender(ctx context.Context) context.Context {
	return contexts{j.first.Sender(ctx), j.second.Sender(ctx)}
}

func (j joined) Run(began time.Time, inputs []Input) (context.Context, func(string, error)) {
	first, second := Scope{Inputs: inputs}.split()
	firstRun, endFirst := j.first.Run(began, first.Inputs)
	secondRun, endSecond := j.second.Run(began, second.Inputs)
	return contexts{firstRun, secondRun}, func(reason string, err error) {
		endSecond(reason, err)
		endFirst(reason, err)
	}
}

func (j joined) Request(ctx context.Context, in Scope, req Request) (context.Context, func(Reply)) {
	first, second := in.split()
	ctx, endFirst := j.first.Request(ctx, first, req)
	ctx, endSecond := j.second.Request(ctx, second, req)
	return ctx, func(reply Reply) {
		endSecond(reply)
		endFirst(reply)
	}
}

func (j joined) Call(ctx context.Context, in Scope, call llm.Call) (context.Context, func(tool.Result, bool)) {
	first, second := in.split()
	ctx, endFirst := j.first.Call(ctx, first, call)
	ctx, endSecond := j.second.Call(ctx, second, call)
	return ctx, func(result tool.Result, asks bool) {
		endSecond(result, asks)
		endFirst(result, asks)
	}
}
