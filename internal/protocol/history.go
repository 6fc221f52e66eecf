package protocol

import (
	"context"
	"hash/maphash"
	"sync"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/base/jsonx"
	"github.com/midturn/midturn/internal/core/private"
	"github.com/midturn/midturn/internal/core/transcript"
	"github.com/midturn/midturn/internal/wire"
	"github.com/midturn/midturn/llm"
)

// A read takes several times the size of its file, so reads take turns: one at
// a time for a session, and one for each lane in the process.
var (
	lanes    [4]sync.Mutex
	laneSeed = maphash.MakeSeed()
)

func takeLane(s *midturn.Session) *sync.Mutex {
	lane := &lanes[maphash.Comparable(laneSeed, s)%uint64(len(lanes))]
	lane.Lock()
	return lane
}

func history(ctx context.Context, s *midturn.Session, _ Request) ([]*llm.Message, error) {
	defer takeLane(s).Unlock()
	return s.History(ctx)
}

// fromHistory answers from the journal, which has the other branches, and the fields that other programs wrote.
// An answer may wait long for its client, so what is large in it must be [wire.Shared].
func fromHistory[T any](answer func(*transcript.File, Request) (T, error)) Operation {
	return Answers(func(ctx context.Context, s *midturn.Session, r Request) (none T, _ error) {
		defer takeLane(s).Unlock()
		file, err := private.Of(s).Store.File(ctx)
		if err != nil {
			return none, err
		}
		return answer(file, r)
	})
}

type messages struct {
	Messages []wire.Shared `json:"messages"`
	Page     *page         `json:"page,omitzero"`
}

func getMessages(file *transcript.File, r Request) (out messages, err error) {
	var list []stored
	for _, item := range transcript.Fold(file.Leaf()).Items() {
		list = append(list, stored{item.Entry.ID, item.JSON})
	}
	out.Messages, out.Page, err = readPage(list, r.Command)
	return out, err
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
