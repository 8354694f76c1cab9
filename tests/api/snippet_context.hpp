#pragma once

// What the C++ blocks in docs/ take for granted.

#include <sys/epoll.h>

#include <array>
#include <cstring>
#include <iostream>
#include <warren/broker.hpp>
#include <warren/warren.hpp>

using namespace std::chrono_literals;

extern warren::Client mq;
void print(warren::Delivery& delivery);
void work(warren::Delivery& delivery);
