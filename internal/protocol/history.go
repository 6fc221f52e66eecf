package protocol

import (
	"context"

	"github.com/midturn/midturn/internal/base/jsonx"
	"github.com/midturn/midturn/internal/core/private"
	"github.com/midturn/midturn/internal/core/state"
	"github.com/midturn/midturn/internal/core/store"
	"github.com/midturn/midturn/internal/core/transcript"
	"github.com/midturn/midturn/internal/wire"
	"github.com/midturn/midturn/llm"
)

// readers has a place for each read of a journal that is under way in the process.
var readers = make(chan struct{}, 4)

// inTurn bounds the reads, since one takes several times the size of its file. Those of
// one session wait for each other first, so a journal that hangs holds only one place.
func inTurn[T any](read answer[T]) answer[T] {
	return func(ctx context.Context, s Session, r Request) (none T, _ error) {
		for _, places := range []chan struct{}{s.reader, readers} {
			select {
			case places <- struct{}{}:
				defer func() { <-places }()
			case <-ctx.Done():
				return none, context.Cause(ctx)
			}
		}
		return read(ctx, s, r)
	}
}

func history(ctx context.Context, s Session, _ Request) ([]*llm.Message, error) {
	return s.History(ctx)
}

// fromHistory answers from the journal, which has the other branches, and the fields that other programs wrote.
// An answer may wait long for its client, so what is large in it must be [wire.Shared].
func fromHistory[T any](pick func(*transcript.File, Request) (T, error)) Operation {
	return Answers(inTurn(func(ctx context.Context, s Session, r Request) (none T, _ error) {
		file, err := private.Of(s).Store.File(ctx)
		if err != nil {
			return none, err
		}
		return pick(file, r)
	}))
}

type messages struct {
	Messages []wire.Shared `json:"messages"`
	Page     *page         `json:"page,omitzero"`
}

func getMessages(ctx context.Context, s Session, r Request) (out messages, _ error) {
	if out, ok := liveMessages(ctx, s, r.Command); ok {
		return out, nil
	}
	file, err := private.Of(s).Store.File(ctx)
	if err != nil {
		return out, err
	}
	out.Messages, out.Page, err = readPage(storedItems(transcript.Fold(file.Leaf()).Items()), r.Command)
	return out, err
}

// liveMessages chooses them in memory, and decodes only their own lines of the journal. If anything fails, the whole file decides.
func liveMessages(ctx context.Context, s Session, c *wire.Command) (out messages, ok bool) {
	var p page
	var err error
	items := store.Read(private.Of(s).Store, func(folded *state.State) []transcript.Item {
		all := folded.Conversation.Items()
		var to int
		if p.Older, to, err = bounds(all, c, func(it transcript.Item) string { return it.Entry.ID }); err != nil {
			return nil
		}
		p.Newer = len(all) - to
		return transcript.Detached(all[p.Older:to])
	})
	if err != nil || !private.Of(s).Store.FindLines(ctx, items) {
		return out, false
	}
	out.Messages, out.Page, err = share(storedItems(items), p, c)
	return out, err == nil
}

func storedItems(items []transcript.Item) (list []stored) {
	for _, item := range items {
		list = append(list, stored{item.Entry.ID, item.JSON})
	}
	return list
}

type forkMessages struct {
	Messages []forkMessage `json:"messages"`
}

type forkMessage struct {
	EntryID string      `json:"entryId"`
	Text    wire.Shared `json:"text"`
}

func getForkMessages(file *transcript.File, _ Request) (out forkMessages, _ error) {
	for _, point := range file.UserMessages() {
		if text := point.Message.Text(); text != "" {
			out.Messages = append(out.Messages, forkMessage{point.Entry.ID, wire.Share(jsonx.AppendString(nil, text))})
		}
	}
	return out, nil
}

type entries struct {
	Entries []wire.Shared `json:"entries"`
	LeafID  jsonx.Raw     `json:"leafId"`
	Page    *page         `json:"page,omitzero"`
}

func getEntries(file *transcript.File, r Request) (out entries, err error) {
	var list []stored
	for _, e := range file.Entries {
		list = append(list, stored{e.ID, e.JSON})
	}
	out.LeafID = leafID(file)
	out.Entries, out.Page, err = readPage(list, r.Command)
	return out, err
}

type tree struct {
	Tree   wire.Shared `json:"tree"`
	LeafID jsonx.Raw   `json:"leafId"`
}

func getTree(file *transcript.File, _ Request) (tree, error) {
	roots, err := file.AppendTree(nil)
	return tree{wire.Share(roots), leafID(file)}, err
}

func leafID(file *transcript.File) jsonx.Raw {
	if leaf := file.Leaf(); leaf != nil {
		return jsonx.AppendString(nil, leaf.ID)
	}
	return jsonx.Raw("null")
}
