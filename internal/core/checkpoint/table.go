package checkpoint

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"slices"
	"sort"
	"sync/atomic"

	"github.com/midturn/midturn/internal/base/shelf"
)

// table is a set of ids, as sorted hashes. It is read a page at a time, so that a lookup costs the same in a session of any age.
// It says nothing else of an id: the journal does, for the few that are asked for again.
type table struct {
	shelf shelf.Shelf
	pages []page
	// hashes has those of each page that has been read.
	hashes []atomic.Pointer[[]uint64]
}

// page describes [pageHashes] hashes, or the last few.
type page struct {
	first uint64
	// check is the start of its SHA-256.
	check [2]uint64
	count int
}

const (
	pageHashes = 2048
	hashBytes  = 8
)

func hashOf(id string) uint64 { return checkOf([]byte(id))[0] }

func checkOf(data []byte) [2]uint64 {
	sum := sha256.Sum256(data)
	return [2]uint64{binary.BigEndian.Uint64(sum[:]), binary.BigEndian.Uint64(sum[hashBytes:])}
}

func storedTable(on shelf.Shelf, pages []page) *table {
	return &table{on, pages, make([]atomic.Pointer[[]uint64], len(pages))}
}

// has may also say yes to an id that it was never given, but hardly ever does.
func (t *table) has(ctx context.Context, id string) (bool, error) {
	hash := hashOf(id)
	i := sort.Search(len(t.pages), func(i int) bool { return t.pages[i].first > hash }) - 1
	if i < 0 {
		return false, nil
	}
	err := t.read(ctx, i, i+1)
	if err != nil {
		return false, err
	}
	_, found := slices.BinarySearch(*t.hashes[i].Load(), hash)
	return found, nil
}

// read makes sure of the pages from one up to another.
func (t *table) read(ctx context.Context, from, to int) error {
	for from < to && t.hashes[from].Load() != nil {
		from++
	}
	if from == to {
		return nil
	}
	data, err := t.shelf.ReadIDs(ctx, from*pageHashes*hashBytes, (to-from)*pageHashes*hashBytes)
	if err != nil {
		return err
	}
	for i := from; i < to; i++ {
		size := t.pages[i].count * hashBytes
		if len(data) < size || checkOf(data[:size]) != t.pages[i].check {
			return errUnusable
		}
		hashes := make([]uint64, t.pages[i].count)
		_, _ = binary.Decode(data, binary.BigEndian, hashes) // there are enough
		t.hashes[i].Store(&hashes)
		data = data[size:]
	}
	return nil
}

// with returns a table that has these ids too, all in memory, and its stored form.
func (t *table) with(ctx context.Context, ids []string) (_ *table, stored []byte, _ error) {
	if err := t.read(ctx, 0, len(t.pages)); err != nil {
		return nil, nil, err
	}
	var all []uint64
	for i := range t.pages {
		all = append(all, *t.hashes[i].Load()...)
	}
	for _, id := range ids {
		all = append(all, hashOf(id))
	}
	slices.Sort(all)
	chunks := slices.Collect(slices.Chunk(slices.Compact(all), pageHashes))
	next := storedTable(nil, make([]page, len(chunks)))
	for i, hashes := range chunks {
		start := len(stored)
		stored, _ = binary.Append(stored, binary.BigEndian, hashes) // numbers always encode
		next.pages[i] = page{hashes[0], checkOf(stored[start:]), len(hashes)}
		next.hashes[i].Store(&hashes)
	}
	return next, stored, nil
}
