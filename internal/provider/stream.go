package provider

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"net/http"

	"github.com/midturn/midturn/internal/base/llmx"
	"github.com/midturn/midturn/llm"
)

// Decoder turns the events of one response into a reply.
type Decoder interface {
	// Decode adds one event to the reply. It must not keep data, and must
	// tell [Reply.Hold] and [Reply.HoldBlock] of whatever else it keeps.
	// Its error is a [*Failure], or says that data is malformed.
	Decode(data []byte, reply *Reply) error
}

// Reply collects what a [Decoder] finds.
type Reply struct {
	// Stop is set once the reply is whole. The stream is read on briefly, for its usage.
	Stop llm.StopReason
	// Ended says that no further event matters. With a failure, it says that the usage so far is all.
	Ended bool

	chunks       []llm.Chunk
	tags         thinkTags
	calls        bool
	counted      bool // it has some usage
	held, blocks int
}

// Add passes a chunk on.
func (r *Reply) Add(chunk llm.Chunk) {
	r.chunks = r.tags.pass(r.chunks, chunk)
	r.calls = r.calls || chunk.Type == llm.CallBlock
}

// AddText passes on a piece of a block, unless it is empty.
func (r *Reply) AddText(block llm.BlockType, index int, text string) {
	if text != "" {
		r.Add(llm.Chunk{Type: block, Index: index, Text: text})
	}
}

// AddUsage passes on the token counts so far. A report with none does not replace an earlier one.
func (r *Reply) AddUsage(u llm.Usage) {
	u.Input = max(u.Input, 0) // it is a difference of the server's figures
	if u != (llm.Usage{}) {
		r.counted = true
		r.Add(llm.Chunk{Usage: &u})
	}
}

// Stream implements [llm.Model.Stream].
func (c *Client) Stream(ctx context.Context, req *llm.Request) iter.Seq2[llm.Chunk, error] {
	return func(yield func(llm.Chunk, error) bool) {
		err := c.unfit
		if err == nil && ctx.Err() == nil {
			if err = c.ask(ctx, req, yield); err == nil {
				return
			}
		}
		if ctx.Err() != nil {
			err = ctx.Err()
		}
		yield(llm.Chunk{}, err)
	}
}

// ask sends a request. One that is refused for forcing a call is sent once more, in the form that the server takes.
func (c *Client) ask(ctx context.Context, req *llm.Request, yield func(llm.Chunk, error) bool) error {
	sent := c.forcing.adapt(req)
	post, decoder := c.Prepare(ctx, sent)
	err := c.exchange(ctx, post, decoder, c.forcing.watch(sent, yield))
	if c.forcing.learnRefusal(sent, err) {
		return c.ask(ctx, req, yield)
	}
	c.noteRefusedImages(ctx, post.messages, err)
	return err
}

func (c *Client) exchange(ctx context.Context, post Post, decoder Decoder, yield func(llm.Chunk, error) bool) error {
	w := watch(ctx, c.idle)
	defer w.close()
	w.arm()
	resp, err := c.send(w.ctx, post) //nolint:bodyclose // w closes it
	w.disarm()
	if err == nil {
		w.body = resp.Body
		if resp.StatusCode != http.StatusOK {
			w.hurry()
			doc, _ := io.ReadAll(io.LimitReader(w, maxErrorDoc)) // the status is enough if this fails
			return c.explain(responseFailure(resp, doc))
		}
		err = c.relay(w, decoder, yield)
	}
	if err != nil && errors.Is(context.Cause(w.ctx), errSilent) {
		if w.stalled() {
			return &llm.Error{Kind: llm.Transient, Message: fmt.Sprintf("%s sent nothing but keep-alives for %s: try again, or raise the idle timeout if the model is that slow", c.name(), stallFactor*c.idle)}
		}
		return &llm.Error{Kind: llm.Transient, Message: fmt.Sprintf("%s sent nothing for %s: try again, or raise the idle timeout if the model is that slow", c.name(), c.idle)}
	}
	return err
}

// relay yields the reply in a response's body, and returns why it failed, if it did.
func (c *Client) relay(w *watchdog, decoder Decoder, yield func(llm.Chunk, error) bool) error {
	reply := Reply{tags: thinkTags{signature: c.TagSignature}}
	stream := events{src: w}
	var err error
	for err == nil && !reply.Ended {
		var data []byte
		if data, err = stream.next(); err == nil {
			err = reply.receive(decoder, stream.name, bytes.TrimSpace(data))
		}
		if !reply.passOn(err != nil || reply.Ended, w, &stream, yield) {
			return nil
		}
		if reply.Stop != "" {
			w.hurry()
		}
	}
	if failure, ok := errors.AsType[*Failure](err); ok {
		if reply.Ended && reply.counted {
			return llmx.Whole{Err: c.explain(failure)}
		}
		return c.explain(failure)
	}
	if reply.Stop == "" {
		return c.cutOff(err, &stream)
	}
	if reply.Stop == llm.StopDone && reply.calls {
		reply.Stop = llm.StopToolUse
	}
	w.drain = true
	yield(llm.Chunk{Stop: reply.Stop}, nil)
	return nil
}

// passOn yields the chunks so far, and reports whether more are wanted.
func (r *Reply) passOn(last bool, w *watchdog, stream *events, yield func(llm.Chunk, error) bool) bool {
	if last {
		r.chunks = r.tags.flush(r.chunks)
	}
	for _, chunk := range r.chunks {
		if chunk.Text != "" {
			stream.filler = 0
		}
		if chunk.Text != "" || chunk.Type == llm.ThinkingBlock && chunk.Signature != "" { // hidden thinking has only that
			w.waited = 0
		}
		if !yield(chunk, nil) {
			return false
		}
	}
	r.chunks = r.chunks[:0]
	return true
}

// receive passes an event to the decoder, if it is meant for it. Gateways add events of their
// own, under names such as "ping", and their data need not be JSON.
func (r *Reply) receive(decoder Decoder, name, data []byte) error {
	switch unnamed := len(name) == 0 || string(name) == "message"; {
	case len(data) == 0, string(name) == "ping":
		return nil
	case string(name) == "error":
		return StreamFailure(data)
	case unnamed, data[0] == '{', string(data) == "[DONE]":
		return r.decode(decoder, data)
	}
	return nil
}

// cutOff explains a stream that ended before its reply did.
func (c *Client) cutOff(err error, stream *events) *llm.Error {
	if failure := parseFailure(stream.stray); failure != nil {
		return c.explain(failure)
	}
	if _, ok := errors.AsType[excess](err); ok {
		return &llm.Error{Kind: llm.Rejected, Message: fmt.Sprintf("%s: %v: try again, or choose another model", c.name(), err)}
	}
	ended := err == nil || errors.Is(err, io.EOF)
	if neverHadData := stream.data == nil; ended && neverHadData && len(stream.stray) > len("data:") {
		return &llm.Error{Kind: llm.Rejected, Message: fmt.Sprintf("%s did not answer with an event stream: check that it is the base URL of an %s API", c.info.BaseURL, c.info.API)}
	}
	message := "the reply from " + c.name() + " was cut off"
	if !ended {
		message += ": " + c.quote(err.Error())
	}
	return &llm.Error{Kind: llm.Transient, Message: message}
}
