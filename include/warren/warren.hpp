#pragma once

// The whole client API.
#include <warren/client.hpp>
