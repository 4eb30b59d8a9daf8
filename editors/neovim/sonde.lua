-- Sonde for nvim-dap. Put this in your init.lua, or in a file of your plugin/ folder.
local dap = require("dap")

dap.adapters.sonde = { type = "executable", command = "sonde", args = { "dap" } }

local function script()
  if vim.bo.filetype == "python" then return vim.fn.expand("%:p") end
  return vim.fn.input("Script: ", vim.fn.getcwd() .. "/", "file")
end

for _, filetype in ipairs({ "python", "c", "cpp", "cuda" }) do
  dap.configurations[filetype] = vim.list_extend(dap.configurations[filetype] or {}, {
    { type = "sonde", request = "launch", name = "Sonde: Script", program = script },
    { type = "sonde", request = "attach", name = "Sonde: Attach", processId = "${command:pickProcess}" },
  })
end
