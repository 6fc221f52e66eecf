package snapshot

import (
	"reflect"
	"strings"
	"testing"
	"time"
)

type node struct {
	next, other *node
	none, empty []string
	data        []byte
	byName      map[[2]int]*node
	body        any
	at          time.Time
	number      int
	fraction    float64
	text, again string
	hook        func()
}

var nodes = Format[node]{Dynamic: []reflect.Type{reflect.TypeFor[*node]()}}

func TestAValueComesBackWithWhatItShares(t *testing.T) {
	long := strings.Repeat("long ", 1000)
	shared := &node{number: -7, fraction: 0.1, at: time.UnixMilli(1767605401000), data: []byte{}}
	shared.next = shared
	value := &node{next: shared, other: shared, none: nil, empty: []string{}, data: []byte(long), byName: map[[2]int]*node{{1, 2}: shared, {}: nil}, body: shared, text: long, again: long}
	data, err := nodes.Append(nil, value)
	if err != nil || len(data) > 2*len(long) {
		t.Fatalf("%d bytes: %v", len(data), err)
	}
	got, err := nodes.Decode(data)
	if err != nil || !reflect.DeepEqual(got, value) || got.next != got.other || got.body != got.next.next {
		t.Fatalf("got %+v: %v", got, err)
	}
	for size := range len(data) {
		if _, err := nodes.Decode(data[:size]); err == nil {
			t.Fatalf("its first %d bytes pass for the whole", size)
		}
	}
}

func TestNothingIsLeftOutInSilence(t *testing.T) {
	for _, value := range []*node{{hook: func() {}}, {body: "of no listed type"}} {
		if _, err := nodes.Append(nil, value); err == nil {
			t.Errorf("%+v was stored", value)
		}
	}
	if _, err := (Format[struct{ done chan int }]{}).Layout(); err == nil {
		t.Error("a channel has a layout")
	}
}
