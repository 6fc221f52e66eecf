// Package midturn is an agent runtime that you can talk to while it works.
//
// A [Session] holds one conversation with a model. A turn is one reply and all
// of its tool calls; a run is turns until nothing is left to do. While a run is
// under way, an input says how it wants to be delivered, and the session never guesses:
//
//   - [AsSteer]: before the next model request, once the current tool calls are done.
//   - [AsFollowUp]: when the work is done, which is when a turn makes no tool
//     call, no job is awaited and no steering waits.
//   - [AsNow]: at once. Running calls become jobs, and go on.
//   - [AsInterrupt]: at once, cutting the tool calls short.
//
// An input with none of these is refused with [ErrBusy]. [Session.Send] with a
// behavior starts a run or joins one in a single step, and is the safe default.
//
// # The promise
//
// Every input that a session accepts is, at every moment, in exactly one
// [InputState]: waiting in a queue, delivered to the conversation once, consumed
// by an extension, or handed back. That holds through abort, errors, retries
// and compaction and, with a [Config.Journal], through a crash. A method that
// sends an input and returns an error has not accepted it, unless that is [ErrOutcomeUnknown].
//
// Every tool call starts at most once, and its outcome reaches the model exactly
// once: as its result or, if it has become a job, in a notice.
//
// # Concurrency
//
// Every method is safe from any goroutine. No listener, handler, hook or tool
// runs under the session's lock, so each may call back in. A method that would
// wait for the very tool or hook whose context it is given returns [ErrDeadlock].
// Reading the state and cancelling never wait for the journal, and a context ends
// any wait for it, after a quarter of a second at most. A run outlives the context
// of the call that started it. A panic in a tool, handler, listener, model or
// journal becomes an error.
//
// Messages, images and files that a session hands out are shared, and must not be changed.
//
// Package coding opens a session with the coding agent's tools and the user's
// configuration. Package llmtest has a scripted model for tests.
package midturn
