package server

import (
	"bufio"
	"encoding/json"
	"fmt"
	"net/url"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/midturn/midturn/internal/testkit"
)

type pagedList struct {
	Messages, Entries []json.RawMessage
	Page              *struct {
		FirstID, LastID string
		Older, Newer    int
	}
}

func (r *rig) page(path string) (list pagedList, items []string) {
	r.t.Helper()
	testkit.Must(r.t, json.Unmarshal(r.want("GET "+path, "", "200 ").body, &list))
	for _, item := range slices.Concat(list.Messages, list.Entries) {
		items = append(items, string(item))
	}
	return list, items
}

func (r *rig) converse(id string, turns int) {
	r.create(id)
	for i := range turns {
		r.want("POST /"+id+"/inputs?wait=true", fmt.Sprintf(`{"message":"turn %d"}`, i), `"answer"`)
	}
}

func TestPagesAddUpToTheWholeFromEitherEnd(t *testing.T) {
	r := newRig(t)
	r.converse("a", 4)
	r.stop() // so that nothing more is stored between the requests
	r.start()
	for _, path := range []string{"/a/messages", "/a/entries"} {
		whole, want := r.page(path)
		equal(t, whole.Page, nil)

		list, got := r.page(path + "?last=3")
		for list.Page.Older > 0 {
			equal(t, list.Page.Older+len(got), len(want))
			var older []string
			list, older = r.page(path + "?last=3&before=" + url.QueryEscape(list.Page.FirstID))
			got = append(older, got...)
		}
		equal(t, strings.Join(got, "\n"), strings.Join(want, "\n"))

		list, got = r.page(path + "?first=3")
		for list.Page.Newer > 0 {
			var newer []string
			list, newer = r.page(path + "?first=3&since=" + url.QueryEscape(list.Page.LastID))
			got = append(got, newer...)
		}
		equal(t, strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
	r.want("POST /a/commands", `{"type":"get_messages","last":1}`, "echo turn 3", `"older":7,"newer":0`)
	r.want("GET /a/messages?last=0", "", `{"messages":[],"page":{"older":8,"newer":0}}`)
}

func TestAPageThatCannotBeIsRefused(t *testing.T) {
	r := newRig(t)
	r.converse("a", 1)
	list, _ := r.page("/a/messages?last=2")
	backwards := "since=" + list.Page.LastID + "&before=" + list.Page.FirstID
	for _, query := range []string{"last=-1", "first=x", "first=1&last=1", "before=", "before=nobody", "since=nobody", backwards} {
		r.want("GET /a/messages?"+query, "", "400 ")
	}
	r.want("GET /a/events?last=x", "", "400 ")
	r.want("POST /a/commands", `{"type":"get_entries","last":-1}`, "400 ")
}

func TestASnapshotMayHaveOnlyTheLastMessages(t *testing.T) {
	r := newRig(t)
	r.converse("a", 2)
	resp, err := r.client.Do(r.request("GET /a/events?last=1", nil))
	testkit.Must(t, err)
	defer resp.Body.Close()
	snapshot := (&events{t: t, lines: bufio.NewReader(resp.Body)}).next()
	if !strings.Contains(snapshot, `"messageCount":4`) || !strings.Contains(snapshot, "echo turn 1") || strings.Count(snapshot, `"role"`) != 1 {
		t.Error(snapshot)
	}
}

func TestStalledClientsShareWhatTheyAreSent(t *testing.T) {
	const size = 1 << 20
	r := newRig(t, inMemory) // whose connections hold nothing
	r.create("a")
	r.want("POST /a/inputs?wait=true", `{"message":"`+strings.Repeat("x", size/2)+`"}`, "200 ")
	live := func() int {
		var stats runtime.MemStats
		runtime.GC()
		runtime.GC() // for what pools kept
		runtime.ReadMemStats(&stats)
		return int(stats.HeapAlloc)
	}
	for _, path := range []string{"/a/events", "/a/messages", "/a/entries"} {
		before := live()
		for range 10 {
			resp, err := r.client.Do(r.request("GET "+path, nil))
			testkit.Must(t, err)
			defer resp.Body.Close()
		}
		if held := live() - before; held > 4*size {
			t.Errorf("10 clients of %s hold %d bytes", path, held)
		}
	}
}
