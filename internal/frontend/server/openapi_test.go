package server

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	"go.yaml.in/yaml/v3"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/host"
	"github.com/midturn/midturn/host/webhook"
	"github.com/midturn/midturn/internal/base/jsonx"
	"github.com/midturn/midturn/internal/frontend/web"
	"github.com/midturn/midturn/internal/pool"
	"github.com/midturn/midturn/internal/protocol"
	"github.com/midturn/midturn/internal/protocol/httpapi"
	"github.com/midturn/midturn/internal/testkit"
	"github.com/midturn/midturn/internal/wire"
	"github.com/midturn/midturn/llm"
	"github.com/midturn/midturn/tool"
)

// Every request, response and event of this package's tests is checked against the OpenAPI file.

type object = map[string]any

var spec = sync.OnceValue(func() (doc object) {
	data, err := os.ReadFile("../../../docs/openapi.yaml")
	if err == nil {
		err = yaml.Unmarshal(data, &doc)
	}
	if err != nil {
		panic(err)
	}
	return doc
})

// dig follows keys, and the references that it meets. It returns nil for a missing key.
func dig(node any, keys ...string) any {
	for _, key := range keys {
		fields, _ := node.(object)
		node = fields[key]
		if next, _ := node.(object); next["$ref"] != nil {
			if node = dig(spec(), strings.Split(next["$ref"].(string), "/")[1:]...); node == nil {
				panic(fmt.Sprint("no such reference: ", next["$ref"]))
			}
		}
	}
	return node
}

func schema(name string) any { return dig(spec(), "components", "schemas", name) }

const schemaPrefix = "#/components/schemas/"

// strict makes JSON Schema of a part of the file. It refuses the fields that a schema does not mention,
// so that the file cannot fall behind the server, and chooses a union's member as a client does.
func strict(node any) any {
	switch node := node.(type) {
	case []any:
		out := make([]any, len(node))
		for i, item := range node {
			out[i] = strict(item)
		}
		return out
	case object:
		if ref, ok := node["$ref"].(string); ok {
			dig(object{"": node}, "") // panics on a broken reference
			return object{"$ref": strings.Replace(ref, schemaPrefix, "#/$defs/", 1)}
		}
		if node["discriminator"] != nil {
			return discriminate(dig(node, "discriminator", "propertyName").(string), mapping(node))
		}
		out := object{}
		if node["properties"] != nil {
			out["additionalProperties"] = false
		}
		for key, value := range node {
			out[key] = strict(value)
		}
		return out
	default:
		return node
	}
}

// mapping returns the reference for each value of a union's discriminator.
func mapping(union any) object { return dig(union, "discriminator", "mapping").(object) }

func discriminate(property string, members object) object {
	var cases []any
	values := slices.Sorted(maps.Keys(members))
	for _, value := range values {
		cases = append(cases, object{"if": object{"properties": object{property: object{"const": value}}}, "then": strict(object{"$ref": members[value]})})
	}
	return object{"type": "object", "required": []string{property}, "properties": object{property: object{"enum": values}}, "allOf": cases}
}

var definitions = sync.OnceValue(func() any { return strict(dig(spec(), "components", "schemas")) })

var schemas sync.Map // by their JSON

func conform(schemaNode any, data []byte) error {
	if schemaNode == nil {
		return fmt.Errorf("the OpenAPI file has no schema for %s", data)
	}
	text, err := json.Marshal(strict(schemaNode))
	if err != nil {
		return err
	}
	resolve, _ := schemas.LoadOrStore(string(text), sync.OnceValues(func() (*jsonschema.Resolved, error) {
		var root jsonschema.Schema
		whole, err := json.Marshal(object{"$defs": definitions(), "allOf": []json.RawMessage{text}})
		if err == nil {
			err = json.Unmarshal(whole, &root)
		}
		if err != nil {
			return nil, err
		}
		return root.Resolve(nil)
	}))
	resolved, err := resolve.(func() (*jsonschema.Resolved, error))()
	if err != nil {
		return err
	}
	var value any
	if err := json.Unmarshal(data, &value); err != nil {
		return err
	}
	return resolved.Validate(value)
}

func operations() (list []string) {
	for path, item := range spec()["paths"].(object) {
		for method := range item.(object) {
			if method != "parameters" {
				list = append(list, strings.ToUpper(method)+" "+path)
			}
		}
	}
	return slices.Sorted(slices.Values(list))
}

var router = sync.OnceValue(func() *http.ServeMux {
	mux := http.NewServeMux()
	for _, operation := range operations() {
		mux.Handle(operation, http.NotFoundHandler())
	}
	return mux
})

// documentedStatus returns the status that the file gives each code.
func documentedStatus() map[string]int {
	statuses := map[string]int{}
	for status, codes := range dig(schema("RefusalCode"), "x-statuses").(object) {
		for _, code := range texts(codes) {
			statuses[code], _ = strconv.Atoi(status)
		}
	}
	return statuses
}

// texts returns a list of strings in order.
func texts(list any) (out []string) {
	for _, item := range list.([]any) {
		out = append(out, item.(string))
	}
	slices.Sort(out)
	return out
}

// conformResult checks a command's result against the schemas that the file gives that command.
func conformResult(sent string, result []byte) error {
	var command wire.Command
	_ = jsonx.Unmarshal([]byte(sent), &command) // the server took it
	err := fmt.Errorf("the OpenAPI file has no result for %s", sent)
	for name, commands := range dig(schema("CommandResult"), "x-commands").(object) {
		if err != nil && slices.Contains(texts(commands), command.Type) {
			err = conform(schema(name), result)
		}
	}
	return err
}

func conformExchange(req *http.Request, sent string, resp response) error {
	if resp.status/100 != 2 {
		if want := documentedStatus()[resp.code()]; want != resp.status {
			return fmt.Errorf("the code %q came with %d, not %d", resp.code(), resp.status, want)
		}
		return conform(schema("Refusal"), resp.body)
	}
	_, pattern := router().Handler(req)
	method, path, _ := strings.Cut(pattern, " ")
	operation := dig(spec(), "paths", path, strings.ToLower(method))
	if json.Valid([]byte(sent)) {
		if err := conform(dig(operation, "requestBody", "content", "application/json", "schema"), []byte(sent)); err != nil {
			return err
		}
	}
	if path == metricsPath {
		return nil
	}
	if dig(operation, "operationId") == "runCommand" {
		if err := conformResult(sent, resp.body); err != nil {
			return err
		}
	}
	return conform(dig(operation, "responses", fmt.Sprint(resp.status), "content", "application/json", "schema"), resp.body)
}

func TestOpenAPIHasEveryRouteAndNoOther(t *testing.T) {
	var served []string
	for _, route := range slices.Concat(httpapi.Routes(nil, nil), web.ForTerminal(http.NotFoundHandler(), nil).Routes(), []httpapi.Route{new(metrics).route(nil)}) {
		served = append(served, route.Method+" "+route.Path)
		operation := dig(spec(), "paths", route.Path, strings.ToLower(route.Method))
		equal(t, fmt.Sprint(route.Path, queryOf(operation), dig(operation, "requestBody") != nil), fmt.Sprint(route.Path, route.Query, route.Body))
	}
	slices.Sort(served)
	equal(t, strings.Join(operations(), "\n"), strings.Join(served, "\n"))
	strict(spec()) // panics on a broken reference
}

func queryOf(operation any) (names []string) {
	parameters, _ := dig(operation, "parameters").([]any)
	for _, parameter := range parameters {
		parameter = dig(object{"": parameter}, "") // follows a reference
		if dig(parameter, "in") == "query" {
			names = append(names, dig(parameter, "name").(string))
		}
	}
	return names
}

func TestOpenAPIHasEachCommandsFields(t *testing.T) {
	for command, ref := range mapping(schema("Command")) {
		documented := dig(schema(strings.TrimPrefix(ref.(string), schemaPrefix)), "properties").(object)
		taken := append([]string{"type"}, protocol.Commands.Find(command).Fields...)
		equal(t, command+keys(documented), command+fmt.Sprint(slices.Sorted(slices.Values(taken))))
	}
}

func TestOpenAPIHasTheCommandsAndStatuses(t *testing.T) {
	equal(t, keys(mapping(schema("Command"))), fmt.Sprint(slices.Sorted(slices.Values(httpCommands(t)))))
	equal(t, keys(documentedStatus()), fmt.Sprint(texts(dig(schema("RefusalCode"), "enum"))))
	equal(t, dig(schema("SessionId"), "pattern").(string), pool.IDPattern)
	for code, status := range documentedStatus() {
		w := httptest.NewRecorder()
		httpapi.Refuse(w, wire.Refusef(wire.Code(code), "no"))
		equal(t, fmt.Sprint(code, w.Code), fmt.Sprint(code, status))
	}
}

func keys[V any](m map[string]V) string { return fmt.Sprint(slices.Sorted(maps.Keys(m))) }

// Generators read a union's list, its mapping and its members' enums, which must therefore agree.
func TestOpenAPIsUnionsAgreeWithTheirMembers(t *testing.T) {
	for _, union := range dig(spec(), "components", "schemas").(object) {
		property, ok := dig(union, "discriminator", "propertyName").(string)
		if !ok {
			continue
		}
		listed := object{}
		for _, member := range dig(union, "oneOf").([]any) {
			for _, value := range texts(dig(object{"": member}, "", "properties", property, "enum")) {
				listed[value] = member.(object)["$ref"]
			}
		}
		equal(t, fmt.Sprint(listed), fmt.Sprint(mapping(union)))
	}
}

func TestOpenAPIHasEveryEventWithAllItsFields(t *testing.T) {
	details, failure := json.RawMessage(`[1]`), errors.New("no")
	call := llm.Call{ID: "c", Name: "read", Arguments: json.RawMessage(`{"path":"a"}`)}
	text, thought := llm.Block{Type: llm.TextBlock, Text: "a", Signature: "s"}, llm.Block{Type: llm.ThinkingBlock, Signature: "s", Redacted: true}
	image, calling := llm.Block{Type: llm.ImageBlock, Image: &llm.Image{MIMEType: "image/png", Data: []byte("a")}}, llm.Block{Type: llm.CallBlock, Call: &call, Signature: "s"}
	input := &llm.Message{Role: llm.User, Content: []llm.Block{text, image}, InputID: "i"}
	reply := &llm.Message{Role: llm.Assistant, Content: []llm.Block{text, thought, calling}, API: "a", Provider: "p", Model: "m", Error: "no", Interrupted: true, InReplyTo: []string{"i"}}
	outcome := &llm.Message{Role: llm.ToolResult, CallID: "c", ToolName: "read", Details: details}
	result := tool.Result{Content: []llm.Block{text, image}, Details: details}
	running := midturn.RunningCall{Call: call, Background: true, Detached: true, SessionID: "a~00000000000a", Ask: &midturn.Ask{Kind: "result", Title: "?", Options: []string{"a"}}}

	seen := map[string]bool{}
	check := func(record []byte) {
		var event struct {
			Type                  string
			AssistantMessageEvent struct{ Type string }
		}
		testkit.Must(t, json.Unmarshal(record, &event))
		seen[event.Type], seen[cmp.Or(event.AssistantMessageEvent.Type, event.Type)] = true, true
		if err := conform(schema("Event"), record); err != nil {
			t.Errorf("%s: %v", record, err)
		}
	}
	var snapshot bytes.Buffer
	testkit.Must(t, wire.Encode(&snapshot, wire.FromSnapshot(midturn.Snapshot{
		State: midturn.State{Name: "a", SteeringMode: midturn.All, FollowUpMode: midturn.OneAtATime, Stopped: midturn.Crashed, Waiting: true},
		Reply: reply, Calls: []midturn.RunningCall{running},
	}, "a.jsonl")))
	check(snapshot.Bytes())
	for _, event := range []midturn.Event{
		midturn.AgentStart{}, midturn.AgentEnd{Messages: []*llm.Message{input, reply, outcome}}, midturn.Settled{Reason: midturn.Failed, Err: failure},
		midturn.TurnStart{}, midturn.TurnEnd{Reply: reply, Results: []*llm.Message{outcome}},
		midturn.MessageStart{Message: input}, midturn.MessageEnd{Message: reply},
		midturn.BlockStart{Block: text}, midturn.TextDelta{}, midturn.BlockEnd{Block: text},
		midturn.BlockStart{Block: thought}, midturn.ThinkingDelta{}, midturn.BlockEnd{Block: thought},
		midturn.BlockStart{Block: calling}, midturn.CallDelta{}, midturn.BlockEnd{Block: calling},
		midturn.ToolStart{Call: call}, midturn.ToolUpdate{Call: call, Partial: result}, midturn.ToolEnd{Call: call, Result: result},
		midturn.CallUpdate{RunningCall: running, Outcome: &result},
		midturn.ChildUpdate{Child: midturn.Child{SessionID: running.SessionID, State: midturn.ChildHeld, Queued: 1}, StateChanged: true},
		midturn.QueueUpdate{}, midturn.InputUpdate{State: midturn.InputHandled},
		midturn.RetryStart{Err: failure}, midturn.RetryEnd{Err: failure},
		midturn.CompactionStart{Cause: midturn.NearLimit},
		midturn.CompactionEnd{Cause: midturn.Overflowed, Result: &midturn.Compacted{}}, midturn.CompactionEnd{Cause: midturn.Manual, Err: failure},
		midturn.ThinkingChanged{Level: llm.ThinkingMax}, midturn.Recorded{Entry: json.RawMessage(`{"type":"session_info","name":"a"}`)},
		midturn.Notice{Source: "mcp"},
	} {
		check(wire.AppendEvent(nil, event))
	}
	documented := maps.Clone(mapping(schema("Event")))
	maps.Copy(documented, mapping(schema("ReplyUpdate")))
	equal(t, keys(seen), keys(documented))
}

func TestOpenAPIHasEveryCommandsResult(t *testing.T) {
	r := newRig(t, func(r *rig) {
		testkit.WriteFile(t, filepath.Join(r.agent.AgentDir, "prompts", "review.md"), "Review it.")
		testkit.WriteFile(t, filepath.Join(r.agent.AgentDir, "settings.json"), `{"compaction":{"keepRecentTokens":1}}`)
	})
	r.create("a")
	r.want("POST /a/commands", `{"type":"get_last_assistant_text"}`, "200 ", "null")
	r.want("POST /a/inputs?wait=true", `{"message":"one","source":"test","meta":[1]}`, "200 ")
	r.want("POST /a/commands", `{"type":"prompt","message":"hold","streamingBehavior":"steer"}`, "200 ")
	testkit.Receive(t, "a held reply", r.holding)
	for _, command := range []string{
		`"steer","message":"b","inputId":"b"`, `"follow_up","message":"c","source":"test","meta":1`, `"get_queue"`, `"get_input","inputId":"b"`,
		`"edit_input","inputId":"b","message":"d","behavior":"followUp"`, `"remove_input","inputId":"b"`, `"take_back_input","inputId":"e"`, `"clear_queue","queue":"followUp"`,
		`"get_calls"`, `"get_children"`, `"background","detach":true`, `"aside","message":"why?"`, `"abort_retry"`, `"pause"`, `"abort"`, `"abort","clearQueue":true`,
		`"set_steering_mode","mode":"all"`, `"set_follow_up_mode","mode":"all"`, `"set_session_name","name":"a"`,
		`"compact","customInstructions":"Be brief."`, `"get_state"`, `"get_messages"`, `"get_last_assistant_text"`,
		`"get_entries"`, `"get_tree"`, `"get_session_stats"`, `"resume"`,
	} {
		r.want("POST /a/commands", `{"type":`+command+`}`, "200 ")
	}
	r.want("POST /a/commands", `{"type":"get_commands"}`, "200 ", "review")
}

func TestOpenAPIHasWhatOtherProgramsStore(t *testing.T) {
	r := newRig(t)
	r.create("a")
	var state wire.State
	testkit.Must(t, json.Unmarshal(r.want("GET /a/state", "", "200 ").body, &state))
	r.stop()
	file, parent := testkit.ReadFile(t, state.SessionFile), "00000000"
	for i, entry := range []string{
		`"message","message":{"role":"user","content":"plain","timestamp":1}`,
		`"message","message":{"role":"bashExecution","command":"ls","output":"","exitCode":0,"cancelled":false,"truncated":false,"timestamp":1}`,
		`"custom_message","customType":"theirs","content":"plain","display":false,"details":[1]`,
		`"branch_summary","summary":"elsewhere","fromId":"e0"`,
		`"label","targetId":"e0","label":"start"`,
		`"context_edit","targetId":"e3","replacement":{"content":"other"}`,
	} {
		file += fmt.Sprintf(`{"type":%s,"id":"e%d","parentId":%q,"timestamp":"2026-01-05T09:30:00.000Z"}`+"\n", entry, i, parent)
		parent = fmt.Sprint("e", i)
	}
	testkit.WriteFile(t, state.SessionFile, file)
	r.start()
	r.want("GET /a/messages", "", "200 ", `"content":"plain"`, "bashExecution", "theirs", "branchSummary")
	r.want("POST /a/commands", `{"type":"get_tree"}`, "200 ", "labelTimestamp")
}

func TestOpenAPIHasEachNotificationWithAllItsFields(t *testing.T) {
	bodies := make(chan []byte, 1)
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		bodies <- body
	}))
	defer receiver.Close()
	post, err := webhook.New(receiver.URL, "whsec_"+strings.Repeat("A", 32))
	testkit.Must(t, err)
	call := &midturn.RunningCall{Call: llm.Call{ID: "c", Name: "bash"}, Ask: &midturn.Ask{Kind: midturn.ForApproval, Title: "bash"}, Background: true, Detached: true, SessionID: "a~5f0c2a9be417"}
	for _, n := range []host.Notification{
		{ID: "msg_1", SessionID: "a", Owner: "ann", Meta: []byte("7"), Call: call, Truncated: true},
		{ID: "msg_2", SessionID: "a", Reason: midturn.Failed, Error: "down", InputIDs: []string{"task"}},
	} {
		testkit.Must(t, post(t.Context(), n))
		testkit.Must(t, conform(schema("Notification"), <-bodies))
	}
}

func TestOpenAPICheckNoticesADifference(t *testing.T) {
	for _, c := range []struct{ schema, body string }{
		{"Receipt", `{"inputId":"a"}`},
		{"Receipt", `{"disposition":"queued","inputId":"a","state":"queued","new":1}`},
		{"Event", `{"type":"new"}`},
		{"Event", `{"type":"input_update","inputId":"a","state":"new"}`},
		{"Event", `{"type":"message_end","message":{"role":"user","content":[{"type":"text"}],"timestamp":1}}`},
	} {
		if conform(schema(c.schema), []byte(c.body)) == nil {
			t.Errorf("%s passed as %s", c.body, c.schema)
		}
	}
	if conformResult(`{"type":"get_calls"}`, []byte(`{"inputs":[]}`)) == nil {
		t.Error("another command's result passed")
	}
}
