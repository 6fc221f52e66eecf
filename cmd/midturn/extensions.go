package main

import "github.com/midturn/midturn/internal/agent"

// extensionFlags adds the flags that say which extensions to run.
func (f flagSet) extensionFlags(*agent.Options) {}
