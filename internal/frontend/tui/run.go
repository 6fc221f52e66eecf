// Package tui is the terminal UI. Finished output goes to the terminal's own
// scrollback; below it is a frame with what is under way, the queue and the editor.
//
// [modes] is a stack, whose top has the keys. [session] is all that is known of the session on
// screen, which it learns from a [feed] and changes by an [action] off the loop. [ui] holds those
// two, and [screen] draws them. [model] is the loop, and hands each message to one of these parts.
package tui

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/colorprofile"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/app"
)

// Options says what the UI begins with.
type Options struct {
	// Inputs are sent at once: the first starts a run, and the others follow it.
	Inputs []midturn.Input
	// Choose opens the picker of saved sessions. Inputs then go to the editor.
	Choose bool
	// Hint says what to try.
	Hint string
	// Warnings are shown as they come.
	Warnings <-chan string
}

// Run shows the app on the process's terminal until the user quits or ctx ends.
// It closes the app, and prints whatever was typed and is kept nowhere else.
func Run(ctx context.Context, a *app.App, opts Options) error { return newModel(ctx, a, opts).run() }

func (m *model) run() error {
	m.screen.colours = colorprofile.Detect(os.Stdout, os.Environ())
	program := tea.NewProgram(m,
		tea.WithInput(m.keyboard), tea.WithColorProfile(m.screen.colours), tea.WithFilter(m.screen.filter), tea.WithoutSignalHandler())
	defer context.AfterFunc(m.ui.ctx, func() { program.Send(onLoop(func() { m.ui.quit = true })) })()
	if stop, err := startRescue(); err == nil { // the UI works without one
		defer stop()
	}
	fmt.Print(pushTitle)
	_, err := program.Run()
	fmt.Print(popTitle)
	err = errors.Join(err, m.leave(&colorprofile.Writer{Forward: os.Stdout, Profile: m.screen.colours}))
	return cmp.Or(context.Cause(m.ui.ctx), err)
}
