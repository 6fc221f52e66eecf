package program

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/llm/llmtest"
)

func TestResponseThatIsTooLargeLeavesNoCallWaiting(t *testing.T) {
	for _, record := range []string{
		`{"type":"response","id":"$ID","success":true,"data":{"content":"$HUGE"}}`,
		`{"type":"response","data":{"content":"$HUGE"},"id":"$ID","success":true}`,
		`{"data":{"content":"$HUGE"},"id":"$ID","success":true,"type":"response"}`,
	} {
		r := open(t, start(t, fakeOptions(t, fullManifest)), "", work("", "print "+record))
		r.prompt("go")
		holds(t, r.last().Text(), "larger than 32 MiB")
	}
}

func TestManifestIsBounded(t *testing.T) {
	for manifest, want := range map[string]string{
		`{"protocol":1,"tools":[` + strings.Repeat("{},", 1000) + `{}]}`:                         "more than 1000",
		`{"protocol":1,"commands":[` + strings.Repeat("{},", 1000) + `{}]}`:                      "more than 1000",
		`print {"type":"response","id":"$ID","success":true,"data":{"protocol":1,"x":"$LARGE"}}`: "more than 8 MiB",
	} {
		o := fakeOptions(t, manifest)
		o.Warn = func(string) {}
		h, err := Start(o)
		if err == nil {
			h.Close()
		}
		holds(t, fmt.Sprint(err), want)
	}
}

func TestInputsInFlightAreBoundedInBytes(t *testing.T) {
	h, gate, refused := start(t, fakeOptions(t, fullManifest)), make(chan struct{}), make(chan struct{}, 1)
	slow := midturn.Extension{Name: "slow", OnInput: func(context.Context, *midturn.Session, midturn.Input) (midturn.Decision, error) {
		<-gate
		return midturn.Consume(), nil
	}}
	s, err := midturn.Open(t.Context(), midturn.Config{Model: llmtest.Script(), Extensions: append(h.Extensions(), slow)})
	check(t, err)
	defer s.Close()
	defer close(gate)
	s.Subscribe(func(e midturn.Event) {
		if notice, ok := e.(midturn.Notice); ok && strings.Contains(notice.Text, "await their responses") {
			refused <- struct{}{}
		}
	})
	orders := strings.Repeat(`print {"type":"steer","message":"hi","x":"$LARGE"} ; `, 8) + "data null"
	go func() { _, _ = s.Send(t.Context(), midturn.Input{Text: "/do " + orders}) }()
	<-refused
}
