package send

import (
	"context"
	"fmt"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/protocol/client"
	"github.com/midturn/midturn/internal/wire"
)

// queues is what waits in a session, and in the tree below it.
type queues struct {
	wire.Inputs
	// Children leaves out those that have ended with nothing queued.
	Children []childQueues `json:"children,omitempty"`
}

type childQueues struct {
	wire.Child
	queues
}

// Queue prints the inputs that wait, one on each line, and then each sub-agent with its own.
func (o Output) Queue(ctx context.Context, s client.Session) error {
	switch tree, err := readQueues(ctx, s); {
	case err != nil:
		return explainFailure(err)
	case o.JSON:
		return printJSON(o, tree)
	default:
		return o.printAll(tree.lines(""), "no input is waiting")
	}
}

func readQueues(ctx context.Context, s client.Session) (tree queues, err error) {
	if tree.Inputs, err = s.Queue(ctx); err != nil {
		return tree, err
	}
	children, err := s.Children(ctx)
	if err != nil {
		return tree, err
	}
	for _, c := range children {
		if c.State == midturn.ChildEnded && c.Pending == 0 {
			continue
		}
		below, err := readQueues(ctx, client.Session{Client: s.Client, ID: c.SessionID})
		if err != nil {
			return tree, err
		}
		tree.Children = append(tree.Children, childQueues{c, below})
	}
	return tree, nil
}

func (q queues) lines(indent string) (lines []string) {
	for _, in := range q.Inputs.Inputs {
		lines = append(lines, indent+inputLabel(in)+"  "+short(in.Text))
	}
	for _, c := range q.Children {
		lines = append(lines, fmt.Sprintf("%ssub-agent %s  %s  %s", indent, oneLine(c.SessionID), c.State, short(c.Description)))
		lines = append(lines, c.lines(indent+"  ")...)
	}
	return lines
}
