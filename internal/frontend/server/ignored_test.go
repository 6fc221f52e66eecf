package server

import (
	"strings"
	"testing"
)

func TestWhatARouteWouldIgnoreIsRefused(t *testing.T) {
	r := newRig(t)
	r.busy("a")
	r.want("POST /a/inputs", `{"message":"x","inputId":"later","behavior":"followUp"}`, "202 ")
	for _, operation := range operations() {
		line := strings.NewReplacer(" /", " //", "{id}", "a", "{inputId}", "later").Replace(operation)
		r.want(line+"?dryRun=true", "", "400 ", "dryRun")
		for _, body := range []string{`{"dryRun":true}`, "dryRun=true", "[1]", strings.Repeat(" ", 2000) + "1"} {
			r.want(line, body, "400 ")
		}
	}
	for _, query := range []string{"queue=steering&queue=followUp", "queue=steering;x", "queue=%zz", "queue="} {
		r.want("DELETE /a/inputs?"+query, "", "400 ")
	}
	for _, command := range []string{`"clear_queue","queues":"steering"`, `"clear_queue","inputId":"other"`, `"abort","toolCallId":"c"`} {
		r.want("POST /a/commands", `{"type":`+command+`}`, "400 ", "has no field")
	}
	r.want("GET /a", "", `"running":true`)
	for _, empty := range []string{"", "{}", "\uFEFF{ }\r\n", "null"} {
		r.holds(r.exchange(r.request("GET /a/inputs", strings.NewReader(empty)), ""), "200 ", "later")
	}
	r.holds(r.exchange(r.request("POST /a/commands", strings.NewReader(`{"id":1,"type":"get_queue"}`)), `{"type":"get_queue"}`), "200 ", "later")
}
