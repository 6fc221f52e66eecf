package host_test

import (
	"bytes"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"reflect"
	"testing"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/host"
	"github.com/midturn/midturn/llm"
)

func TestFilesAreSentEditedAndHandedBackThroughAHost(t *testing.T) {
	pdf := llm.File{Name: "spec.pdf", MIMEType: "application/pdf", Data: []byte("%PDF-\xe2\x00")}
	table := llm.File{Name: "sums.csv", MIMEType: "text/csv", Data: []byte("1,2")}
	nearAndFar(t, func(t *testing.T, owner, r *rig) {
		ctx := t.Context()
		owner.busy("a")
		must(r.Send(ctx, "a", midturn.Input{ID: "x", Files: []llm.File{table}, Behavior: midturn.AsFollowUp}))(t)
		equal(t, reflect.DeepEqual(must(r.Edit(ctx, "a", "x", midturn.Change{Text: new("see")}))(t).Files, []llm.File{table}), true)
		must(r.Edit(ctx, "a", "x", midturn.Change{Files: &[]llm.File{pdf}}))(t)
		is(t, errOf(r.Edit(ctx, "a", "x", midturn.Change{Files: &[]llm.File{{Data: []byte{0}}}})), midturn.ErrInvalid)
		equal(t, reflect.DeepEqual(must(r.Remove(ctx, "a", "x"))(t).TypedFiles, []llm.File{pdf}), true)
	}, func(r *rig) { r.model.PDF = true })
}

// beforeFiles makes a replica one that knows no files, by misspelling the word for it.
func beforeFiles(r *rig) {
	r.aroundPeers = func(w http.ResponseWriter, req *http.Request) {
		body, _ := io.ReadAll(req.Body)
		req.Body = io.NopCloser(bytes.NewReader(bytes.ReplaceAll(body, []byte("files"), []byte("filez"))))
		answer := httptest.NewRecorder()
		r.PeerHandler().ServeHTTP(answer, req)
		maps.Copy(w.Header(), answer.Header())
		w.Header().Del("Midturn-User") // which came with the same release
		w.WriteHeader(answer.Code)
		_, _ = w.Write(bytes.ReplaceAll(answer.Body.Bytes(), []byte("filez"), []byte("files")))
	}
}

func TestAnOwnerThatKnowsNoFilesDropsNone(t *testing.T) {
	_, at := replicas(t)
	owner := start(t, at, beforeFiles)
	owner.busy("a")
	r, files := start(t, at), []llm.File{{Data: []byte("text")}}
	queued := r.send("a", "plain", midturn.AsFollowUp)
	for _, err := range []error{
		errOf(r.Send(t.Context(), "a", midturn.Input{Files: files, Behavior: midturn.AsFollowUp})),
		errOf(r.Edit(t.Context(), "a", queued.ID, midturn.Change{Files: &files})),
	} {
		is(t, err, host.ErrNoRoom)
		contains(t, err.Error(), "takes no files")
	}
}
