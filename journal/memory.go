package journal

import (
	"context"
	"iter"
	"sync"
)

// Memory is a [Journal] that dies with its process. It keeps its records when
// closed, so a session can be opened on it again. The zero value is empty.
type Memory struct {
	mu      sync.Mutex
	records [][]byte

	children sync.Map // of *Memory, by name
}

// Read yields the records that the journal holds when it is called.
func (m *Memory) Read(_ context.Context, _ ReadRequest) iter.Seq2[[]byte, error] {
	// Append only adds past this slice's end, so it is read without the lock.
	m.mu.Lock()
	records := m.records
	m.mu.Unlock()
	return func(yield func([]byte, error) bool) {
		for _, record := range records {
			if !yield(record, nil) {
				return
			}
		}
	}
}

// Append adds the records.
func (m *Memory) Append(_ context.Context, req AppendRequest) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if err := checkPosition(req.At, len(m.records)); err != nil {
		return err
	}
	m.records = append(m.records, req.Records...)
	return nil
}

// Close does nothing.
func (m *Memory) Close() error { return nil }
