// Tic-tac-toe and Connect Four.

#include "env/line_game.h"
#include "env/registry.h"

namespace muzero {
namespace {

const bool kTicTacToe = register_environment({"tictactoe", open_game<TicTacToe>});
const bool kConnectFour = register_environment({"connect4", open_game<ConnectFour>});

}  // namespace
}  // namespace muzero
