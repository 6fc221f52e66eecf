// Package turn does the slow parts of a turn: it streams a reply from a model,
// and runs a tool call. It speaks in llm's types and knows nothing of queues.
package turn

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/midturn/midturn/internal/base/jsonx"
	"github.com/midturn/midturn/internal/base/llmx"
	"github.com/midturn/midturn/internal/base/panics"
	"github.com/midturn/midturn/llm"
)

// The bounds of one reply, far above what any model's own limit allows.
const (
	maxReplyBytes = 8 << 20
	maxCalls      = 1000
	maxBlocks     = 4 * maxCalls
)

// Stream sends a request and passes on each chunk of the reply. It returns nil
// only if the reply is complete, and has the call that the request requires.
// Its first fit messages are known to hold no file that the model does not take, which spares a turn a look at its whole history.
func Stream(ctx context.Context, model llm.Model, req *llm.Request, fit int, add func(llm.Chunk)) error {
	return panics.Catch(ctx, "the model", func() error {
		if err := llmx.CheckRequired(req); err != nil {
			return err
		}
		var stop llm.StopReason
		var size replySize
		met := req.RequireTool == ""
		for chunk, err := range model.Stream(ctx, readable(req, fit, model.Info())) {
			if err == nil {
				err = size.add(chunk)
			}
			if err != nil {
				return err
			}
			stop = cmp.Or(chunk.Stop, stop)
			met = met || meets(req, chunk)
			add(chunk)
		}
		if stop == "" {
			return &llm.Error{Kind: llm.Transient, Message: "the model's stream ended before its reply did"}
		}
		if !met {
			return llmx.Whole{Err: skipped(req, stop)}
		}
		return nil
	})
}

type replySize struct {
	bytes, calls int
	blocks       []blockKey
}

type blockKey struct {
	kind  llm.BlockType
	index int
}

func (s *replySize) add(c llm.Chunk) error {
	s.bytes += len(c.Text) + len(c.Signature) + len(c.CallID) + len(c.ToolName)
	if key := (blockKey{c.Type, c.Index}); !slices.Contains(s.blocks, key) {
		s.blocks = append(s.blocks, key)
		if c.Type == llm.CallBlock {
			s.calls++
		}
	}
	if s.bytes > maxReplyBytes || s.calls > maxCalls || len(s.blocks) > maxBlocks {
		return fmt.Errorf("the reply was cut off at %d MiB or %d tool calls, since the model seems to be in a loop: ask again, or choose another model", maxReplyBytes>>20, maxCalls)
	}
	return nil
}

// Reply builds a message out of chunks. It is not safe for concurrent use.
type Reply struct {
	info   llm.Info
	began  time.Time
	taken  func(callID string) bool
	blocks []*block
	usage  llm.Usage
	stop   llm.StopReason
	// repaired has the calls by their place, and is read only by Finished.
	repaired map[int]Call
}

type block struct {
	llm.Chunk // the one that opened it
	text      []byte
}

// NewReply begins a reply by this model. Taken reports whether an earlier call has an id.
func NewReply(info llm.Info, taken func(callID string) bool) *Reply {
	return &Reply{info: info, began: time.Now(), taken: taken}
}

// Model returns the one that writes the reply.
func (r *Reply) Model() llm.Info { return r.info }

// Tools names the tool of each call that has begun.
func (r *Reply) Tools() (names []string) {
	for _, b := range r.blocks {
		if b.Type == llm.CallBlock {
			names = append(names, b.ToolName)
		}
	}
	return names
}

// Add takes in a chunk. It returns the place in the message of the chunk's
// block, or -1 if it has none, and whether that block is new.
func (r *Reply) Add(c llm.Chunk) (place int, opened bool) {
	if c.Usage != nil {
		r.usage = *c.Usage
	}
	if c.Stop != "" {
		r.stop = c.Stop
	}
	if c.Type != llm.TextBlock && c.Type != llm.ThinkingBlock && c.Type != llm.CallBlock {
		return -1, false
	}
	place = slices.IndexFunc(r.blocks, func(b *block) bool { return b.Index == c.Index && b.Type == c.Type })
	if opened = place < 0; opened {
		if c.Type == llm.CallBlock && !r.isFresh(c.CallID) {
			c.CallID = "call_" + rand.Text()
		}
		place, r.blocks = len(r.blocks), append(r.blocks, &block{Chunk: c})
	}
	b := r.blocks[place]
	b.text = append(b.text, c.Text...)
	b.Redacted = b.Redacted || c.Redacted
	if c.Signature != "" {
		b.Signature = c.Signature
	}
	return place, opened
}

func (r *Reply) isFresh(id string) bool {
	return id != "" && !r.taken(id) && !slices.ContainsFunc(r.blocks, func(b *block) bool { return b.CallID == id })
}

// Block returns a block as it stands. Arguments that are not yet whole are {}.
func (r *Reply) Block(place int) llm.Block {
	b := r.blocks[place]
	out := llm.Block{Type: b.Type, Signature: b.Signature, Redacted: b.Redacted}
	if b.Type != llm.CallBlock {
		out.Text = string(b.text)
		return out
	}
	out.Call = &llm.Call{ID: b.CallID, Name: b.ToolName, Arguments: []byte("{}")}
	// Spelled as the session file will hold them, so that requests are the same after reopening.
	if arguments := jsonx.Raw(bytes.Clone(b.text)); usable(arguments) && arguments.Format(jsonx.Options) == nil {
		out.Call.Arguments = []byte(arguments)
	}
	return out
}

func usable(arguments jsonx.Raw) bool { return arguments.Kind() == '{' && jsonx.Storable(arguments) }

// Partial returns the reply so far, with no stop reason.
func (r *Reply) Partial() *llm.Message {
	m := &llm.Message{Role: llm.Assistant, Time: r.began, API: r.info.API, Provider: r.info.Provider, Model: r.info.ID, Usage: r.usage}
	if u, price := &m.Usage, r.info.Price; u.Cost == (llm.Cost{}) {
		u.Cost = llm.Cost{
			Input: float64(u.Input) * price.Input / 1e6, Output: float64(u.Output) * price.Output / 1e6,
			CacheRead: float64(u.CacheRead) * price.CacheRead / 1e6, CacheWrite: float64(u.CacheWrite) * price.CacheWrite / 1e6,
		}
	}
	for place := range r.blocks {
		m.Content = append(m.Content, r.Block(place))
	}
	return m
}

// Finished returns a complete reply, and its calls.
func (r *Reply) Finished() (*llm.Message, []Call) {
	m := r.Partial()
	var calls []Call
	for place, b := range r.blocks {
		if b.Type == llm.CallBlock {
			call := r.call(place)
			*m.Content[place].Call, calls = call.Call, append(calls, call)
		}
	}
	switch {
	case r.stop == llm.StopLength:
		m.StopReason = llm.StopLength
	case len(calls) > 0:
		m.StopReason = llm.StopToolUse
	default:
		m.StopReason = llm.StopDone
	}
	return m, calls
}

// Failed returns a reply that ended early, for the reason StopError or StopAborted.
func (r *Reply) Failed(reason llm.StopReason, err error) *llm.Message {
	m := r.Partial()
	m.StopReason, m.Error = reason, err.Error()
	return m
}

// Interrupted returns what stays of a reply that an interrupt cut short: its
// text and finished thinking. With no text, it counts as aborted.
func (r *Reply) Interrupted() *llm.Message {
	m := r.Partial()
	m.StopReason, m.Interrupted = llm.StopDone, true
	m.Content = slices.DeleteFunc(m.Content, func(b llm.Block) bool { return b.Type == llm.CallBlock })
	for len(m.Content) > 0 && m.Content[len(m.Content)-1].Type == llm.ThinkingBlock {
		m.Content = m.Content[:len(m.Content)-1] // unfinished, or what it led to is gone
	}
	if strings.TrimSpace(m.Text()) == "" {
		m.StopReason = llm.StopAborted
	}
	return m
}
