package pool

import (
	"context"
	"errors"
	"fmt"

	"github.com/midturn/midturn"
	"github.com/midturn/midturn/internal/core/state"
	"github.com/midturn/midturn/internal/core/transcript"
	"github.com/midturn/midturn/journal"
)

// Delete removes a session and hands back its queues. If it fails, it has handed
// back only those that it returns, and the others are still stored.
func (p *Pool) Delete(ctx context.Context, id string) (returned []midturn.Accepted, err error) {
	if err := CheckID(id); err != nil {
		return nil, err
	}
	if _, err := p.lockSlot(id); err != nil {
		return nil, err
	}
	s := p.reserve(id)
	p.mu.Unlock()
	defer p.drop(s)

	var claim *Claim
	var queued []midturn.Accepted
	if s.opened != nil {
		returned, _ = s.Stop(ctx) // a full disk is a good reason to delete a session
		_ = s.Close()             // that it cannot be saved no longer matters
		claim = s.claim
		queued = s.Queue()
	} else if claim, queued, err = p.claimQueue(id); err != nil {
		return nil, err
	}
	if err := claim.Release(ctx, true); err != nil {
		return returned, err
	}
	for _, in := range queued {
		in.State = midturn.InputReturned
		returned = append(returned, in)
	}
	return returned, nil
}

// claimQueue claims a session, and reads only its inputs. That needs no model, working folder or sound conversation.
func (p *Pool) claimQueue(id string) (_ *Claim, queued []midturn.Accepted, _ error) {
	claim, err := p.Store.Claim(p.ctx, id, false)
	if err != nil {
		return nil, nil, err
	}
	inputs, err := state.FoldInputs(transcript.Mentions(p.ctx, claim.Journal.Read(p.ctx, journal.ReadRequest{}), []byte(`"inputId`)), id)
	_ = claim.Journal.Close() // nothing was written
	if err != nil {
		err = fmt.Errorf("the inputs that wait in session %s cannot be read, and so not handed back: %w", id, err)
		return nil, nil, errors.Join(err, claim.Release(p.ctx, false))
	}
	for _, id := range inputs.Waiting() {
		in := inputs.Get(id)
		sent := midturn.Input{ID: id, Text: in.Content.Text, Images: in.Content.Images, Behavior: midturn.Behavior(in.Behavior), Source: in.Source, Meta: in.Meta, FromAgent: in.FromAgent}
		queued = append(queued, midturn.Accepted{Input: sent, Typed: in.Typed.Text, TypedImages: in.Typed.Images})
	}
	return claim, queued, nil
}
