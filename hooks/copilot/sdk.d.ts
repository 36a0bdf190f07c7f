// The part of Copilot's SDK that sw's extension uses. Copilot provides the module when it loads the extension.
declare module "@github/copilot-sdk/extension" {
  export interface Session {
    sessionId: string;
    on(handler: (event: { type: string; data: { aborted?: boolean } }) => void): void;
    send(message: { prompt: string }): Promise<unknown>;
  }
  export function joinSession(options: {
    hooks: { onUserPromptSubmitted(submitted: { prompt: string }): { additionalContext: string } | undefined };
  }): Promise<Session>;
}
