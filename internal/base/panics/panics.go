// Package panics keeps a fault in someone else's code from ending the process.
package panics

import "fmt"

// Catch turns a panic in someone else's code into an error.
func Catch(who string, f func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%s panicked: %v", who, cause)
		}
	}()
	return f()
}
