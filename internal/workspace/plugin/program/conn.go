package program

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync"

	"github.com/midturn/midturn/internal/base/jsonx"
	"github.com/midturn/midturn/internal/wire"
	"github.com/midturn/midturn/internal/workspace/plugin"
)

var errStopped = errors.New("it was stopped")

// refusal is a response that says "no", unlike a failure to respond.
type refusal string

func (r refusal) Error() string { return string(r) }

// conn is one process of an extension. Sending never blocks.
type conn struct {
	// program is told, in order, of the records that answer nothing. It does not block.
	program *program
	process *plugin.Process
	ended   chan struct{} // the process is gone, and err says why

	mu      sync.Mutex
	lastID  int
	waiting map[string]waiter
	err     error
}

type waiter struct {
	answered   chan<- answer
	onProgress func(jsonx.Raw)
}

func send[T request | event | wire.Response](c *conn, record T) {
	line, err := jsonx.Marshal(record)
	if err != nil {
		c.hangUp(err)
		go c.process.Stop(0)
		return
	}
	_, _ = c.process.Stdin.Write(append(line, '\n')) // it fails only for a process that is ending, which ask learns of
}

// hangUp closes the process's input, once what was sent has been written.
func (c *conn) hangUp(cause error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.err = cmp.Or(c.err, cause)
	c.process.Stdin.Close()
}

// stop ends the process, and returns why it is gone.
func (c *conn) stop(cause error) error {
	c.hangUp(cause)
	c.process.Stop(plugin.Grace)
	<-c.ended
	return c.failure()
}

func (c *conn) failure() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.err
}

func (c *conn) read() {
	defer close(c.ended)
	c.hangUp(c.readRecords())
	c.process.Stdout.Close()
	c.process.Stop(plugin.Grace)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.err = c.process.Explain(c.err, c.program.hide)
}

// readRecords returns at the end of the output, or with the reason to read no further.
func (c *conn) readRecords() error {
	for record, err := range wire.Lines(c.process.Stdout) {
		switch {
		case err == nil:
			c.dispatch(record)
		case errors.Is(err, wire.ErrTooLarge):
			command := wire.Peek(record)
			// It may answer any request, and one for a tool would wait for ever.
			if command.Type == "parse" || command.Type == "response" && command.ID == nil {
				return err
			}
			c.reject(command, err)
		}
	}
	return nil
}

func (c *conn) dispatch(record []byte) {
	command, err := wire.Parse(record)
	switch {
	case command.Type == "parse":
		c.program.garbled(fmt.Errorf(`it printed %.80q, which is not a JSON object with a "type": print such text to standard error`, c.program.hide(string(record))))
	case err != nil:
		c.reject(command, err)
	case command.Type == "response" || command.Type == "progress":
		var a answer
		if err := jsonx.Unmarshal(record, &a); err != nil {
			c.reject(command, wire.Misfit(err))
		} else {
			c.deliver(command.Type, a)
		}
	default:
		c.program.receive(c, command, record)
	}
}

// reject deals with a record that cannot be used, so that nobody waits for it in vain.
func (c *conn) reject(command *wire.Command, problem error) {
	var id string
	switch {
	case command.Type == "response" && jsonx.Unmarshal(command.ID, &id) == nil:
		c.deliver(command.Type, answer{ID: id, Error: problem.Error()})
	case command.IsInput():
		send(c, wire.Respond(command, nil, problem))
	default:
		c.program.garbled(fmt.Errorf("ignored a record: %w", problem))
	}
}

// deliver drops an answer that comes too late.
func (c *conn) deliver(kind string, a answer) {
	a.Error = c.program.hide(a.Error)
	c.mu.Lock()
	w, wanted := c.waiting[a.ID]
	if kind == "response" {
		delete(c.waiting, a.ID)
	}
	c.mu.Unlock()
	switch {
	case wanted && kind == "response":
		w.answered <- a
	case w.onProgress != nil:
		w.onProgress(a.Data)
	}
}

// ask sends a request and waits for its data. If ctx ends first, the process is told.
func (c *conn) ask(ctx context.Context, r request, onProgress func(jsonx.Raw)) (jsonx.Raw, error) {
	answered := make(chan answer, 1)
	c.mu.Lock()
	c.lastID++
	r.ID = strconv.Itoa(c.lastID)
	c.waiting[r.ID] = waiter{answered, onProgress}
	c.mu.Unlock()
	defer func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.waiting, r.ID)
	}()

	send(c, r)
	select {
	case a := <-answered:
		return a.outcome()
	case <-ctx.Done():
		send(c, request{Type: "cancel", RequestID: r.ID})
		return nil, context.Cause(ctx)
	case <-c.ended:
		if len(answered) > 0 { // it answered, and then exited
			return (<-answered).outcome()
		}
		return nil, c.failure()
	}
}

func (a answer) outcome() (jsonx.Raw, error) {
	switch {
	case a.Success == nil:
		return nil, malformed(errors.New(cmp.Or(a.Error, `it has no "success"`)))
	case !*a.Success:
		return nil, refusal(cmp.Or(a.Error, "it gave no reason"))
	}
	return a.Data, nil
}

func malformed(problem error) error {
	return fmt.Errorf("its response cannot be used: %w", problem)
}

// decode reads a response's data, which may be left out.
func decode[T any](data jsonx.Raw, err error) (value T, _ error) {
	if err != nil || len(data) == 0 || data.Kind() == 'n' {
		return value, err
	}
	if data.Kind() != '{' {
		return value, malformed(errors.New(`"data" must be an object`))
	}
	if err := jsonx.Unmarshal(data, &value); err != nil {
		return value, malformed(wire.Misfit(err))
	}
	return value, nil
}
