package protocol

import (
	"context"
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/midturn/midturn/internal/wire"
)

// Operation carries out a command. Its result may be encoded much later, so nothing may change that.
type Operation func(context.Context, Session, Request) (Result, error)

// Result is what a command answers, or nil if that is nothing.
// [As] gives its Go value. As JSON it is the data of the response.
type Result = json.MarshalerTo

// answer is an operation whose result is a Go value.
type answer[T any] = func(context.Context, Session, Request) (T, error)

// Shows makes an operation of a function, and of the one that gives its result the protocol's form.
func Shows[T, R any](do answer[T], record func(T) R) Operation {
	write := func(enc *jsontext.Encoder, v T) error { return json.MarshalEncode(enc, record(v)) }
	return func(ctx context.Context, s Session, r Request) (Result, error) {
		v, err := do(ctx, s, r)
		switch {
		case err != nil:
			return nil, err
		case r.Values:
			return value[T]{v, wire.EncodeValue[T]}, nil
		}
		return value[T]{v, write}, nil
	}
}

// Answers makes an operation of a function whose result has the protocol's form already.
func Answers[T any](do answer[T]) Operation {
	return Shows(do, func(v T) T { return v })
}

// Acts makes an operation of a function whose response has no data.
func Acts(do func(context.Context, Session, Request) error) Operation {
	return func(ctx context.Context, s Session, r Request) (Result, error) { return nil, do(ctx, s, r) }
}

// Refuses makes an operation that is always refused.
func Refuses(err error) Operation {
	return func(context.Context, Session, Request) (Result, error) { return nil, err }
}

// current makes an operation's function of one that only reads the session.
func current[T any](read func(Session) T) answer[T] {
	return func(_ context.Context, s Session, _ Request) (T, error) { return read(s), nil }
}

// value is a result from this process.
type value[T any] struct {
	v     T
	write func(*jsontext.Encoder, T) error
}

func (v value[T]) MarshalJSONTo(enc *jsontext.Encoder) error { return v.write(enc, v.v) }

// Remote is a result from another replica. It is decoded only for [As].
type Remote struct {
	Data wire.Shared
	// IsValue says that Data is a Go value, and not a record.
	IsValue bool
}

// MarshalJSONTo implements [Result].
func (r Remote) MarshalJSONTo(enc *jsontext.Encoder) error { return json.MarshalEncode(enc, r.Data) }

// As returns the value of a result, as in As[midturn.Receipt](sessions.Do(ctx, id, r)).
// T is what the function in the command's row returns.
func As[T any](result Result, err error) (none T, _ error) {
	switch result := result.(type) {
	case nil:
		return none, err
	case value[T]:
		return result.v, err
	case Remote:
		if result.IsValue {
			return wire.UnmarshalValue[T](result.Data.Raw())
		}
		return wire.Decode[T](result.Data.Raw())
	}
	return none, fmt.Errorf("the command's result is no %T", none)
}
