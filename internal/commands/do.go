// Package commands carries out the protocol's commands on an app, for every transport.
package commands

import (
	"context"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/app"
	"github.com/midturn/midturn/internal/jsonx"
	"github.com/midturn/midturn/internal/wire"
)

// Do carries out a command, and returns the data of its response, if it has any.
func Do(ctx context.Context, a *app.App, c *wire.Command) (jsonx.Raw, error) {
	s := a.Session()
	switch c.Type {
	case "prompt":
		return encoded(send(ctx, s.Send, c))
	case "steer":
		return encoded(send(ctx, s.Steer, c))
	case "follow_up":
		return encoded(send(ctx, s.FollowUp, c))

	case "get_queue":
		return jsonx.Marshal(wire.FromInputs(s.Queue()))
	case "get_input":
		return encoded(getInput(s, c))
	case "edit_input":
		return encoded(editInput(ctx, s, c))
	case "remove_input":
		return encoded(removeInput(ctx, s, c))
	case "clear_queue":
		return encoded(clearQueue(ctx, s, c))
	case "set_steering_mode":
		return nil, s.SetSteeringMode(ctx, midturn.Mode(c.Mode))
	case "set_follow_up_mode":
		return nil, s.SetFollowUpMode(ctx, midturn.Mode(c.Mode))

	case "abort":
		if c.ClearQueue {
			return encoded(cleared(s.Stop(ctx)))
		}
		return nil, s.Abort(ctx)
	case "pause":
		s.Pause()
		return nil, nil
	case "resume":
		return nil, s.Resume(ctx)
	case "compact":
		return encoded(compact(ctx, s, c))

	case "get_state":
		return jsonx.Marshal(wire.FromState(s.State(), s.Path))
	case "get_messages":
		return encoded(getMessages(ctx, s))
	case "get_last_assistant_text":
		return jsonx.Marshal(lastAssistantText(s))
	case "new_session":
		return encoded(switched(a.New(ctx, c.ParentSession)))
	case "switch_session":
		return encoded(switchSession(ctx, a, c))
	}
	return nil, wire.Invalidf("Unknown command: %s", c.Type)
}

// encoded turns what a command returns into a response's data.
func encoded[T any](data T, err error) (jsonx.Raw, error) {
	if err != nil {
		return nil, err
	}
	return jsonx.Marshal(data)
}
