// Package chat draws a conversation. Rows that are final are handed out once,
// for the terminal's scrollback; only what is under way is drawn again.
package chat

import (
	"fmt"
	"log/slog"
	"math"
	"slices"
	"time"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/base/llmx"
	"github.com/midturn/midturn/internal/core/transcript/pijson"
	"github.com/midturn/midturn/internal/frontend/tui/editor"
	"github.com/midturn/midturn/internal/frontend/tui/text"
	"github.com/midturn/midturn/llm"
	"github.com/midturn/midturn/tool"
)

// replayed is how many messages of a session that is opened are printed.
const replayed = 100

// maxEntries bounds what the pager can go back to. The scrollback and the session's file have the rest.
const maxEntries = 20_000

// maxWaitingNotes is how many notes wait for the end of a reply. More would leave it no room.
const maxWaitingNotes = 3

// Inputs holds the delivered inputs that messages name, by id.
type Inputs map[string]midturn.Accepted

// Log is a conversation on its way to the screen.
type Log struct {
	Width        int
	HideThinking bool
	// Fold shows a user's text with its pastes folded.
	Fold func(editor.Draft) []text.Span
	// Number and Children are the session's own. A call that stands for a child is named after it.
	Number   string
	Children []midturn.Child

	entries []entry
	dropped int      // entries that are no longer kept
	left    int      // counts the entries, those too, when another log took the screen
	final   []string // rows that wait to be printed
	last    *llm.Message

	reply       *reply
	streamed    []string      // the final rows of the reply under way
	notes       []note        // that would cut into those rows, and so stay live below them
	coming      []*comingCall // of the reply under way
	calls       []*Call       // of the turn under way, until their results join the conversation
	shells      []*Call       // the user's commands, until they are recorded
	shellsBegun int
	inTurn      bool
	printed     int // rows, since the last turn began
	jobs        jobs
}

// entry is something finished. It can be drawn at any width, folded or whole.
type entry interface {
	rows(width int, whole bool) []string
}

// Load takes in the messages of a snapshot that the log has not seen, and what is under way.
func (l *Log) Load(s midturn.Snapshot, inputs Inputs) {
	l.endReply()
	messages := s.Messages[slices.Index(s.Messages, l.last)+1:]
	skipped := max(len(messages)-replayed, 0)
	l.printSkipped(skipped)
	for i, m := range messages {
		l.addMessage(m, inputs, i >= skipped)
	}
	l.printNotes()
	if s.Reply != nil {
		l.reply = new(reply)
		for i, block := range s.Reply.Content {
			if block.Call != nil {
				l.streamCall(i, block.Call.Name, string(block.Call.Arguments))
			} else {
				l.stream(i, block.Type, block.Text)
			}
		}
	}
	for _, c := range l.calls {
		c.missed = !slices.ContainsFunc(s.Calls, func(running midturn.RunningCall) bool { return running.Call.ID == c.id })
	}
	for _, running := range s.Calls {
		if running.SessionID != "" {
			continue
		}
		if running.Background {
			l.becameJob(running)
			continue
		}
		c := l.call(running.Call.ID, running.Call.Name)
		c.Started, c.asks = running.Started, running.Ask != nil
		c.setResult(running.Partial)
	}
	answered := l.last != nil && l.last.Role == llm.Assistant && len(l.calls) == 0
	l.inTurn = s.State.Running && !answered
}

// Leave returns the last final rows before another log takes the screen.
func (l *Log) Leave() []string {
	l.left = l.dropped + len(l.entries)
	return l.Final()
}

// Return takes the screen from another log. Under a heading it prints what has come since
// [Log.Leave], or since the start, and enough before that to fill about this many rows.
func (l *Log) Return(heading []string, rows int) {
	l.Final()
	l.Print(heading)
	unseen := min(l.dropped+len(l.entries)-l.left, replayed)
	var blocks [][]string
	for _, e := range slices.Backward(l.entries) {
		if len(blocks) >= unseen && rows <= 0 {
			break
		}
		blocks = append(blocks, e.rows(l.Width, false))
		rows -= len(blocks[len(blocks)-1]) + 1
	}
	l.printSkipped(len(l.entries) - len(blocks))
	for _, block := range slices.Backward(blocks) {
		l.Print(block)
	}
	l.final = append(l.final, l.streamed...)
}

func (l *Log) printSkipped(messages int) {
	if messages > 0 {
		l.Print(text.Grey.Wrap(l.Width, "… "+text.Count(messages, "earlier message")+": ctrl+o shows them"))
	}
}

// Clear forgets the conversation, for another to begin.
func (l *Log) Clear() {
	l.endReply()
	l.printNotes()
	l.dropped += len(l.entries)
	l.entries, l.calls, l.last, l.jobs = nil, nil, nil, jobs{}
}

// Apply takes in an event of the session.
func (l *Log) Apply(event midturn.Event, inputs Inputs) {
	switch e := event.(type) {
	case midturn.TextDelta:
		l.stream(e.Index, llm.TextBlock, e.Text)
	case midturn.ThinkingDelta:
		l.stream(e.Index, llm.ThinkingBlock, e.Text)
	case midturn.BlockStart:
		if e.Block.Call != nil {
			l.streamCall(e.Index, e.Block.Call.Name, "")
		}
	case midturn.CallDelta:
		l.streamCall(e.Index, "", e.Text)
	case midturn.MessageEnd:
		streamed := l.reply != nil
		l.endReply()
		l.addMessage(e.Message, inputs, !streamed)
		if streamed {
			l.Print(ending(e.Message, l.Width))
		}
	case midturn.ToolStart:
		l.call(e.Call.ID, e.Call.Name).Started = time.Now()
	case midturn.ToolUpdate:
		if l.jobs.byID[e.Call.ID] == nil { // a job's row is finished
			l.call(e.Call.ID, e.Call.Name).setResult(e.Partial)
		}
	case midturn.CallUpdate:
		l.updateCall(e)
	case midturn.TurnStart:
		l.inTurn = true
		l.printed = 0
	case midturn.TurnEnd:
		l.inTurn = false
	case midturn.ToolEnd:
		c := l.call(e.Call.ID, e.Call.Name)
		c.took, c.ended = e.Duration, true
		c.setResult(e.Result)
	case midturn.Recorded:
		if e.Message != nil {
			l.addMessage(e.Message, inputs, true)
		}
	case midturn.CompactionEnd:
		l.compacted(e)
	case midturn.Settled:
		l.settled(e)
	case midturn.ConversationReset:
		l.Clear()
		l.Note(slog.LevelInfo, "The conversation was emptied.")
	case midturn.Notice:
		l.Note(e.Level, e.Source+": "+e.Text)
	}
	l.printNotes()
	l.printJobRows()
}

// SetRunning tells the log whether a run is under way, and of the open calls. Those in line stand still, as all do without a run.
func (l *Log) SetRunning(running bool, open []midturn.RunningCall) {
	for _, c := range l.calls {
		l.withChild(c)
		c.inLine = slices.ContainsFunc(open, func(o midturn.RunningCall) bool { return o.InLine && o.Call.ID == c.id })
		if c.inLine || !running {
			c.Started = time.Time{}
		} else if c.Started.IsZero() {
			c.Started = time.Now()
		}
	}
}

func (l *Log) updateCall(e midturn.CallUpdate) {
	switch {
	case e.SessionID != "": // a descendant's ask
	case e.Background:
		l.updateJob(e)
	case e.Outcome == nil: // a ToolEnd tells the outcome
		c := l.call(e.Call.ID, e.Call.Name)
		c.asks, c.Started = e.Ask != nil, time.Now()
	}
}

func (l *Log) addMessage(m *llm.Message, inputs Inputs, show bool) {
	l.last = m
	switch m.Role {
	case llm.User:
		if job := pijson.JobOf(m); job != nil {
			l.addNotice(m, job, show)
		} else if e := l.userEntry(m, inputs); e != nil {
			l.add(e, show)
		}
	case llm.Assistant:
		l.calls = nil
		if !llmx.Failed(m) {
			for _, call := range m.Calls() {
				l.calls = append(l.calls, newCall(call))
			}
		}
		l.add(answer{m, l.HideThinking}, show)
	case llm.ToolResult:
		c := l.withChild(l.call(m.CallID, m.ToolName))
		c.ended = true
		c.setResult(tool.Result{Content: withoutData(m.Content), Details: m.Details, IsError: m.IsError})
		l.calls = slices.DeleteFunc(l.calls, func(other *Call) bool { return other == c })
		l.noteInterim(c)
		l.add(c, show)
	}
}

// withoutData keeps the log from holding images and files, which it only mentions, after the session has dropped them.
func withoutData(content []llm.Block) []llm.Block {
	content = slices.Clone(content)
	for i, block := range content {
		if block.Image != nil {
			content[i].Image = &llm.Image{}
		}
		if block.File != nil {
			content[i].File = &llm.File{MIMEType: block.File.MIMEType}
		}
	}
	return content
}

func (l *Log) call(id, name string) *Call {
	if i := slices.IndexFunc(l.calls, func(c *Call) bool { return c.id == id }); i >= 0 {
		return l.calls[i]
	}
	l.calls = append(l.calls, newCall(llm.Call{ID: id, Name: name}))
	return l.calls[len(l.calls)-1]
}

func (l *Log) compacted(e midturn.CompactionEnd) {
	switch {
	case e.Aborted:
		l.Note(slog.LevelInfo, "Compacting was stopped.")
	case e.Err != nil:
		l.Note(slog.LevelError, "Compacting failed: "+e.Err.Error())
	default:
		l.Note(slog.LevelInfo, fmt.Sprintf("Compacted from %s to %s tokens.", text.Tokens(e.Result.TokensBefore), text.Tokens(e.Result.TokensAfter)))
		l.add(background(e.Result.Summary), false)
	}
}

func (l *Log) settled(e midturn.Settled) {
	l.inTurn = false
	switch {
	case e.Reason == midturn.Aborted:
		l.Note(slog.LevelInfo, "Stopped.")
	case e.Reason == midturn.Limited:
		l.Note(slog.LevelWarn, "The run has reached its limit of turns or cost. ctrl+r goes on, and counts anew.")
	case e.Err != nil && (l.last == nil || l.last.Error != e.Err.Error()): // else the reply has said it
		l.Note(slog.LevelError, e.Err.Error())
	}
}

// Note adds a line that is no part of the conversation.
func (l *Log) Note(level slog.Level, line string) {
	style := text.Grey
	if level >= slog.LevelError {
		style = text.Red
	} else if level >= slog.LevelWarn {
		style = text.Amber
	}
	l.notes = append(l.notes, note{line, style})
	l.printNotes()
}

// printNotes prints those that wait, unless a part of the reply under way is printed already.
func (l *Log) printNotes() {
	if len(l.streamed) > 0 && len(l.notes) <= maxWaitingNotes {
		return
	}
	for _, n := range l.notes {
		l.add(n, true)
	}
	l.notes = nil
}

func (l *Log) add(e entry, show bool) {
	if len(l.entries) == maxEntries {
		l.entries, l.dropped = l.entries[1:], l.dropped+1
	}
	l.entries = append(l.entries, e)
	if show {
		l.Print(e.rows(l.Width, false))
	}
}

// Print adds rows for the scrollback alone, and a blank one after them.
func (l *Log) Print(rows []string) { l.final = appendBlock(l.final, rows) }

func appendBlock(rows, block []string) []string {
	if len(block) == 0 {
		return rows
	}
	return append(append(rows, block...), "")
}

// Final returns the rows that have become final since it was last called.
func (l *Log) Final() []string {
	l.advance()
	rows := l.final
	l.final = nil
	l.printed += len(rows)
	return rows
}

// PrintedInTurn counts the final rows since the last turn began: its inputs, and the model's reply.
func (l *Log) PrintedInTurn() int { return l.printed }

// Replying reports whether a reply is streaming.
func (l *Log) Replying() bool { return l.reply != nil }

// Calling reports whether a reply has calls whose results have yet to join the conversation.
func (l *Log) Calling() bool { return len(l.calls) > 0 }

// Live returns the rows that may still change, or the last most of them. Call [Log.Final] first.
func (l *Log) Live(now time.Time, most int) []string { return l.live(now, false, most) }

func (l *Log) live(now time.Time, whole bool, most int) []string {
	var blocks [][]string // from the bottom up, until there is no more room
	room := most
	add := func(block []string) {
		if len(block) > 0 {
			blocks, room = append(blocks, []string{""}, last(block, room)), room-len(block)-1
		}
	}
	for _, c := range slices.Backward(slices.Concat(l.calls, l.jobs.unprinted, l.shells)) {
		if inRoster := c.Delegates() && !c.ended && !c.asks && !whole; room > 0 && !inRoster && !c.offStage() {
			add(c.draw(l.Width, whole, now, room))
		}
	}
	for _, n := range slices.Backward(l.notes) {
		if room > 0 {
			add(n.rows(l.Width, whole))
		}
	}
	for _, c := range slices.Backward(l.coming) {
		if room > 0 {
			add([]string{c.row(l.Width)})
		}
	}
	if l.reply != nil && room > 0 {
		add(l.reply.open)
	}
	slices.Reverse(blocks)
	return last(slices.Concat(blocks...), max(most, 0))
}

// Whole returns a function that gives all of the conversation so far, with nothing folded.
// Each call draws only what is new or under way, and its rows are good until the next.
func (l *Log) Whole() func(now time.Time) []string {
	var settled []string
	var width, first, next int // first and next count entries, the dropped ones too
	return func(now time.Time) []string {
		if width != l.Width || next <= l.dropped || l.dropped-first > maxEntries/10 {
			settled, width, first, next = nil, l.Width, l.dropped, l.dropped
		}
		for _, e := range l.entries[next-l.dropped:] {
			settled = appendBlock(settled, e.rows(width, true))
		}
		next = l.dropped + len(l.entries)
		l.advance()
		rows := append(append(settled, text.Break(width, l.streamed)...), l.live(now, true, math.MaxInt)...)
		settled = rows[:len(settled)]
		return rows
	}
}

// Running returns the model's calls that have started and not ended.
func (l *Log) Running() []*Call {
	return slices.DeleteFunc(slices.Clone(l.calls), func(c *Call) bool { return c.ended || c.missed || c.asks || c.Started.IsZero() })
}

// InTurn reports whether a request or its calls are under way.
func (l *Log) InTurn() bool { return l.inTurn || len(l.calls) > 0 }

// Answered reports whether the conversation ends with a reply that has come whole.
func (l *Log) Answered() bool {
	return l.last != nil && l.last.Role == llm.Assistant && !llmx.Failed(l.last) && len(l.calls) == 0
}

// LastAnswer returns the text of the last reply that has any.
func (l *Log) LastAnswer() string {
	for _, e := range slices.Backward(l.entries) {
		if a, ok := e.(answer); ok && a.Text() != "" {
			return a.Text()
		}
	}
	return ""
}
