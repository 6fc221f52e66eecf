package server

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/base/jsonx"
	"github.com/midturn/midturn/internal/core/transcript"
	"github.com/midturn/midturn/internal/pool"
	"github.com/midturn/midturn/internal/protocol"
	"github.com/midturn/midturn/journal"
	"github.com/midturn/midturn/llm/llmtest"
)

// openQueue opens a stand-in for the session at path, which has its inputs alone.
func openQueue(ctx context.Context, path, id string) (*pool.Opened, error) {
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return nil, noSuchSession(id)
	}
	file, err := journal.OpenFile(path)
	if err != nil {
		return nil, err
	}
	s, err := midturn.Open(ctx, midturn.Config{Model: llmtest.Script(), Journal: inputsOnly{file, id}})
	if err != nil {
		return nil, fmt.Errorf("the inputs that wait in %s cannot be read, and so not handed back: %w", path, err)
	}
	return &pool.Opened{Session: protocol.Session{Session: s}, Close: s.Close}, nil
}

// inputsOnly is a session's file with every line blank that is about no input. It is never written.
type inputsOnly struct {
	*journal.File
	id string
}

func (inputsOnly) Append(context.Context, journal.AppendRequest) error { return nil }

func (j inputsOnly) Read(ctx context.Context, req journal.ReadRequest) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		header, _ := jsonx.Marshal(transcript.NewHeader(j.id, "")) // in place of the file's, which may be damaged
		for record, err := range j.File.Read(ctx, req) {
			if header != nil {
				record, header = header, nil
			} else if !bytes.Contains(record, []byte(`"inputId`)) {
				record = nil
			}
			if !yield(record, err) {
				return
			}
		}
	}
}
