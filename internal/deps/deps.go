//go:build deps

// Package deps pins the modules that the project builds on.
package deps

import _ "github.com/rabbitmq/amqp091-go"
