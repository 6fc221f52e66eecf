// Package protocol carries out the protocol's commands on an app, for every transport.
package protocol

import (
	"context"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/app"
	"github.com/midturn/midturn/internal/base/jsonx"
	"github.com/midturn/midturn/internal/wire"
)

// Emit takes the record of an event that is a command's own, and none of the session's.
type Emit func(record []byte)

// Do carries out a command, and returns the data of its response, if it has any.
func Do(ctx context.Context, a *app.App, c *wire.Command) (jsonx.Raw, error) {
	return Stream(ctx, a, c, func([]byte) {})
}

// Stream is [Do] for a transport that passes on a command's own events, such as the output of bash.
func Stream(ctx context.Context, a *app.App, c *wire.Command, emit Emit) (jsonx.Raw, error) {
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
	case "abort_retry":
		return nil, abortRetry(ctx, s)
	case "pause":
		s.Pause()
		return nil, nil
	case "resume":
		return nil, s.Resume(ctx)
	case "compact":
		return encoded(compact(ctx, s, c))
	case "bash":
		return encoded(bash(ctx, a, c, emit))
	case "abort_bash":
		a.AbortBash()
		return nil, nil
	}
	return configure(ctx, a, c, emit)
}

// configure carries out the commands about models and settings.
func configure(ctx context.Context, a *app.App, c *wire.Command, emit Emit) (jsonx.Raw, error) {
	s := a.Session()
	switch c.Type {
	case "get_available_models":
		return jsonx.Marshal(availableModels(a))
	case "set_model":
		defer announceThinking(s, emit)()
		return encoded(setModel(ctx, a, c))
	case "cycle_model":
		defer announceThinking(s, emit)()
		return encoded(cycleModel(ctx, a))
	case "get_available_thinking_levels":
		return jsonx.Marshal(thinkingLevels{s.ThinkingLevels()})
	case "set_thinking_level":
		return nil, s.SetNearestThinking(ctx, c.Level)
	case "cycle_thinking_level":
		return encoded(cycleThinking(ctx, s))
	case "set_auto_retry":
		return nil, toggle(c, a.SetAutoRetry)
	case "set_auto_compaction":
		return nil, toggle(c, a.SetAutoCompaction)
	case "get_commands":
		return jsonx.Marshal(listCommands(a))
	}
	return manage(ctx, a, c)
}

// manage carries out the commands about whole sessions.
func manage(ctx context.Context, a *app.App, c *wire.Command) (jsonx.Raw, error) {
	s := a.Session()
	switch c.Type {
	case "get_state":
		return jsonx.Marshal(wire.FromState(s.State(), s.Path))
	case "get_last_assistant_text":
		return jsonx.Marshal(lastAssistantText(s))
	case "get_messages":
		return encoded(fromHistory(ctx, s, getMessages))
	case "get_fork_messages":
		return encoded(fromHistory(ctx, s, getForkMessages))
	case "get_entries":
		return encoded(fromHistory(ctx, s, entriesSince(c.Since)))
	case "get_tree":
		return fromHistory(ctx, s, getTree)
	case "get_session_stats":
		return encoded(getStats(ctx, s))
	case "set_session_name":
		return nil, s.Rename(ctx, c.Name)

	case "new_session":
		return encoded(switched(a.New(ctx, c.ParentSession)))
	case "switch_session":
		return encoded(switchSession(ctx, a, c))
	case "fork":
		return encoded(fork(ctx, a, c))
	case "clone":
		return encoded(switched(a.Clone(ctx)))
	case "export_html":
		return nil, wire.Invalidf("export_html is not supported: read get_messages, or give the session's file to `pi --export`")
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
