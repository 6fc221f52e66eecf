// Chat is a whole chat service: sessions over HTTP, a tool that waits for approval, restarts and a clean shutdown.
package main

import (
	"context"
	"errors"
	"log"
	"net"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/host"
	"github.com/midturn/midturn/llm"
	"github.com/midturn/midturn/llm/llmtest"
	"github.com/midturn/midturn/tool"
)

type order struct {
	ID string `json:"id"`
}

var refund = tool.New("refund", "Pays an order back.", func(_ context.Context, o order, _ tool.Call) (tool.Result, error) {
	return tool.Text("refunded " + o.ID), nil
})

var approvals = midturn.Extension{Name: "approvals", BeforeCall: func(_ context.Context, _ *midturn.Session, call llm.Call) error {
	return midturn.NeedApproval("Allow " + call.Name + " of " + string(call.Arguments) + "?")
}}

// serve answers until ctx ends. The next start goes on with every conversation, and its open asks.
func serve(ctx context.Context, listener net.Listener, dir string, model llm.Model) error {
	h, err := host.New(ctx, host.Config{
		Store: host.Files(dir),
		Open: func(ctx context.Context, r host.OpenRequest) (*midturn.Session, error) {
			return r.Open(ctx, midturn.Config{Model: model, System: "You work for a shop.", Tools: []tool.Tool{refund}, Extensions: []midturn.Extension{approvals}})
		},
	})
	if err != nil {
		return err
	}
	server := &http.Server{Handler: h.Handler(), ReadHeaderTimeout: 5 * time.Second} // put your authentication around it
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err = <-failed:
	case <-ctx.Done():
	}
	turns, cancel := context.WithTimeout(context.Background(), 25*time.Second)
	defer cancel()
	return errors.Join(err, h.Shutdown(turns), server.Shutdown(turns))
}

func main() {
	ctx, _ := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	model := llmtest.Script(llmtest.Use("refund", `{"id":"A17"}`), llmtest.Say("Your money is on its way.")) // or openai.NewChat(…)
	listener, err := net.Listen("tcp", "127.0.0.1:8080")
	if err == nil {
		err = serve(ctx, listener, "chats", model)
	}
	if err != nil {
		log.Fatal(err)
	}
}
