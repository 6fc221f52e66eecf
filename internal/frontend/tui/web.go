package tui

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"sync"

	tea "charm.land/bubbletea/v2"

	"github.com/midturn/midturn/internal/app"
	"github.com/midturn/midturn/internal/frontend/tui/remote"
	"github.com/midturn/midturn/internal/frontend/tui/text"
)

// webAccess is what /web turns on and off. It outlasts every change of session, and is not saved.
type webAccess struct {
	ui  *ui
	app *app.App
	on  *remote.Listener // as the loop last heard; nil while it is off

	mu       sync.Mutex // guards listener, which actions change
	listener *remote.Listener

	// deeds takes to the loop what browsers have done. It is nil until the first /web.
	deeds chan func()
}

// maxDeeds wait while the loop stands still, as it does for $EDITOR. A browser never waits for it.
const maxDeeds = 256

func runWeb(u *ui, args string) {
	w := u.web
	switch strings.ToLower(args) {
	case "off":
		w.change(w.turnOff)
		return
	case "on": // which is nobody's host
		args = ""
	}
	place, err := remote.ParsePlace(args)
	if err != nil {
		u.problem = err.Error()
		return
	}
	if w.deeds == nil {
		w.deeds = make(chan func(), maxDeeds)
		u.run(w.nextDeed)
	}
	w.change(func(ctx context.Context) result { return w.invite(ctx, place) })
}

// change runs work off the loop, with mu held.
func (w *webAccess) change(work func(context.Context) result) {
	w.ui.session.doFirst(func(ctx context.Context, _ link) result {
		w.mu.Lock()
		defer w.mu.Unlock()
		r := work(ctx)
		listener, then := w.listener, r.then
		r.then = func() {
			w.on = listener
			if then != nil {
				then()
			}
		}
		return r
	})
}

func (w *webAccess) turnOff(context.Context) result {
	if w.listener == nil {
		return result{err: errors.New("the page is off already: /web turns it on")}
	}
	w.closeLocked()
	return result{note: "The page is off, and every browser is signed out."}
}

// invite listens where the user says, unless it does so already, and shows a fresh link.
func (w *webAccess) invite(ctx context.Context, place remote.Place) (r result) {
	if w.listener == nil || !w.listener.Serves(place) {
		if r.note, r.err = w.listenLocked(ctx, place); r.err != nil {
			return r
		}
	}
	link, err := w.listener.Link(ctx, place)
	if r.err = err; err == nil {
		r.then = func() { showInvitation(w.ui, link) }
	}
	return r
}

// listenLocked keeps the last listener if there can be no other, unless that one holds the port.
func (w *webAccess) listenLocked(ctx context.Context, place remote.Place) (note string, _ error) {
	var signedOut string
	if w.listener != nil {
		signedOut = " Every browser is signed out."
		if w.listener.HasPort(place) {
			w.closeLocked()
		}
	}
	next, err := remote.Listen(ctx, place, forBrowser{w.app, w.changed}, w.signedIn)
	if err != nil {
		if w.listener == nil && signedOut != "" {
			note = "The page is off." + signedOut
		}
		return note, err
	}
	w.closeLocked()
	w.listener = next
	return "The page listens on " + next.String() + ", until /web off." + signedOut, nil
}

func (w *webAccess) closeLocked() {
	if w.listener != nil {
		w.listener.Close()
		w.listener = nil
	}
}

// close is for the end, when the app has closed, and so has told each browser the last of its session.
func (w *webAccess) close() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.closeLocked()
}

func (w *webAccess) tell(deed func()) {
	select {
	case w.deeds <- deed:
	default:
	}
}

func (w *webAccess) nextDeed() tea.Msg {
	select {
	case deed := <-w.deeds:
		return onLoop(func() {
			deed()
			w.ui.run(w.nextDeed)
		})
	case <-w.ui.actions.ctx.Done():
		return nil
	}
}

func (w *webAccess) changed(note string) {
	w.tell(func() {
		if note != "" {
			w.ui.session.log.Note(slog.LevelInfo, note)
		}
		w.ui.session.refreshPath()
	})
}

func (w *webAccess) signedIn() {
	w.tell(func() {
		w.ui.session.log.Note(slog.LevelInfo, "A browser has signed in. /web off signs it out.")
		if shown, ok := w.ui.modes.top().(*invitation); ok {
			shown.close()
		}
	})
}

// label is for the footer.
func (w *webAccess) label() string {
	switch {
	case w.on == nil:
		return ""
	case w.on.Local():
		return text.Teal.Paint("web on")
	}
	return text.Amber.Paint("web on, no TLS")
}

// describe is for /status.
func (w *webAccess) describe() string {
	if w.on == nil {
		return "off"
	}
	return "listens on " + w.on.String()
}
