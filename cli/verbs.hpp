#pragma once

#include "parser.hpp"

// A verb that returns has succeeded; what it throws decides the exit code.
namespace warren::cli {

// send.cpp
void publish(const Client& mq, const Invocation& args);
void call(const Client& mq, const Invocation& args);

// receive.cpp
void consume(const Client& mq, const Invocation& args);
void subscribe(const Client& mq, const Invocation& args);
void tap(const Client& mq, const Invocation& args);
void serve(const Client& mq, const Invocation& args);

// admin.cpp
void declare_queue(const Client& mq, const Invocation& args);
void purge_queue(const Client& mq, const Invocation& args);
void move_messages(const Client& mq, const Invocation& args);
void delete_queue(const Client& mq, const Invocation& args);
void declare_exchange(const Client& mq, const Invocation& args);
void delete_exchange(const Client& mq, const Invocation& args);
void bind(const Client& mq, const Invocation& args);
void unbind(const Client& mq, const Invocation& args);

// peek.cpp
void peek(const Client& mq, const Invocation& args);

// listing.cpp
void list_queues(const Client& mq, const Invocation& args);
void show_queue(const Client& mq, const Invocation& args);
void list_exchanges(const Client& mq, const Invocation& args);
void show_exchange(const Client& mq, const Invocation& args);
void route(const Client& mq, const Invocation& args);
void status(const Client& mq, const Invocation& args);
void list_clients(const Invocation& args);
void show_client(const Invocation& args);

// Each of these gives the program one verb, with its flags, from the file of that name.
void add_top(const Verb& program);
void add_graph(const Verb& program);
void add_doctor(const Verb& program);
void add_bench(const Verb& program);
void add_bridge(const Verb& program);
void add_user(const Verb& program);

// setup.cpp
void add_setup_verbs(const Verb& program);

}  // namespace warren::cli
