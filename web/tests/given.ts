/** What tests/e2e/test_console.py has set up. */
export const given = JSON.parse(process.env.GPUYARD_CONSOLE_TEST ?? "{}");
