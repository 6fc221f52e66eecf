package server

import (
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"

	"github.com/midturn/midturn/internal/testkit"
)

const (
	aFile   = `"files":[{"name":"a.txt","mimeType":"text/plain","data":"YQ=="}]`
	pngData = `iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNkYPhfDwAChwGA60e6kgAAAABJRU5ErkJggg==`
	anImage = `"images":[{"mimeType":"image/png","data":"` + pngData + `"}]`
)

func TestAClientHearsOfEveryChangeToAQueuedInput(t *testing.T) {
	r := newRig(t)
	r.busy("a")
	for _, id := range []string{"x", "y"} {
		r.want("POST /a/inputs", `{"message":"same","behavior":"followUp","inputId":"`+id+`"}`, "202 ")
	}
	stream := r.watch("a", "")
	stream.until(`"snapshot"`)
	for _, change := range []string{`"before":"x"`, aFile, anImage, `"files":[]`, `"message":"other"`, `"behavior":"steer"`, `"behavior":"now"`} {
		r.want("PATCH /a/inputs/y", "{"+change+"}", "200 ")
		stream.until(`"queue_update"`)
	}
}

func TestAnInputThatWasHandedBackKeepsAllItsContent(t *testing.T) {
	r := newRig(t)
	r.busy("a")
	r.want("POST /a/inputs", `{"message":"first","behavior":"followUp","inputId":"x",`+aFile+`}`, "202 ")
	r.want("PATCH /a/inputs/x", `{"message":"second",`+anImage+`}`, "200 ")
	r.want("POST /a/stop", "", "200 ")
	for range 2 {
		r.want("GET /a/inputs/x", "", `"state":"returned"`, `"text":"second"`, `"name":"a.txt"`, `"data":"YQ=="`, pngData)
		r.stop()
		r.start()
	}
}

func TestASnapshotFollowsACompaction(t *testing.T) {
	r := newRig(t, func(r *rig) {
		testkit.WriteFile(t, filepath.Join(r.agent.AgentDir, "settings.json"), `{"compaction":{"keepRecentTokens":1}}`)
	})
	r.create("a")
	r.want("POST /a/inputs?wait=true", `{"message":"one"}`, "200 ")
	r.want("POST /a/inputs?wait=true", `{"message":"two"}`, "200 ")
	stream := r.watch("a", "")
	stream.until(`"snapshot"`)
	before := stream.lastID
	r.want("POST /a/commands", `{"type":"compact"}`, "200 ")
	stream.until(`"compaction_end"`)
	between := stream.lastID
	after := stream.next()
	var listed struct{ Messages []json.RawMessage }
	testkit.Must(t, json.Unmarshal([]byte(after), &listed))
	r.holds(response{body: []byte(after)}, `"snapshot"`)
	r.want("GET /a/messages?first=1", "", "compactionSummary", string(listed.Messages[0]))

	r.want("POST /a/inputs?wait=true", `{"message":"three"}`, "200 ")
	missed := strings.Join(r.watch("a", before).until(`"snapshot"`), "\n")
	r.holds(response{body: []byte(missed)}, `"compaction_end"`, `"turn_end"`)

	dropped := r.watch("a", between)
	dropped.until(`"agent_settled"`)
	r.want("POST /a/inputs?wait=true", `{"message":"four"}`, "200 ")
	r.holds(response{body: []byte(strings.Join(dropped.until(`"agent_settled"`), "\n"))}, `"snapshot"`)
}
